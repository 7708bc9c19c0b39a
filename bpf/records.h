/*
 * All that the kernel programs and user space share: the records in the ring, and the maps' types.
 *
 * A record is a struct, followed by the texts that its comment lists. A text is a 16-bit prefix (its
 * length and the TEXT_ flags) and then its bytes, with no padding and no NUL.
 *
 * Functions and stacks travel as ids, hashed from their content. A definition goes ahead of an id's first
 * use, and again in each epoch: user space starts a new one in order to forget old definitions.
 */
#pragma once

#include <linux/types.h>
#include <stddef.h>

#include "offsets/layout.h"
#include "offsets/sites.h"

/* At 5,000 requests a second, this lets the reader be away for about a second. */
#define RING_BYTES (4 << 20)
/* Below this backlog the reader is left to its timer. */
#define RING_WAKE_BYTES (RING_BYTES / 8)
/* Past this backlog only requests' starts and ends get in, so that they stay exact for longest. */
#define RING_DETAIL_BYTES (RING_BYTES / 4 * 3)

/* Native samples are large, and give way sooner still. */
#define RING_NATIVE_BYTES (RING_BYTES / 2)

/* Threads that have served a request. Requests on further ones count as the loss `threads_full`. */
#define THREADS_MAX 8192
/* PHP masters at one time, times their sites. Further ones are `degraded`. */
#define SITES_MAX 2048

/*
 * BPF cannot learn the pid that we know a process by, if that lives in a PID namespace below ours. So it gets
 * a clock of its own until it is adopted, whose period is this much plus that pid.
 */
#define ALIAS_PERIOD_NS 1000000

/* Deeper stacks keep their inner end. */
#define STACK_DEPTH_MAX 512

/* Longer texts are cut, and flagged so. */
#define NAME_BYTES_MAX 512
#define LABEL_BYTES_MAX 128
#define URI_BYTES_MAX 2048
#define STATEMENT_BYTES_MAX 4096

#define TEXT_LENGTH_MASK 0x3fff
#define TEXT_CUT 0x8000
/* Its page was not mapped, and BPF cannot fault one in. The 8 bytes are the address of a zend_string. */
#define TEXT_UNREAD 0x4000

enum record_type {
	RECORD_FUNCTION,
	RECORD_STACK,
	RECORD_START,
	RECORD_END,
	RECORD_SAMPLE,
	RECORD_CALL,
	RECORD_PROGRESS,
	RECORD_URL,
	RECORD_OFF_CPU,
	RECORD_ON_CPU,
	RECORD_THROW,
	RECORD_FATAL,
	RECORD_SCRIPT,
	RECORD_TICK,
	RECORD_HIT,
	RECORD_NATIVE,
	RECORD_NATIVE_CALL,
	RECORD_TYPE_COUNT,
};

/* A record of this thread was dropped just before this one. */
#define RECORD_AFTER_LOSS 1

struct record {
	__u16 type;
	__u16 flags;
	__u32 thread;  /* the kernel's own id: the introduction says which pid that is to us */
	__u64 request; /* its start; no two requests of one thread share that */
	__u64 at_ns;   /* CLOCK_MONOTONIC */
};

/* Texts: name, class, file. Each is empty if the function has none. */
struct function_record {
	struct record header;
	__u64 id;
	__u64 unread_function; /* the address of a zend_function that could not be read, or 0 */
	__u64 unread_class;    /* the same for its class */
	__u32 line;
	__u32 padding;
};

/* One of a run of generators that wait in `yield from`. Such a run is listed outermost first. */
#define FRAME_DELEGATES 1

struct frame_record {
	__u64 function; /* 0 if the frame could not be read */
	__u32 line;     /* 0 if unknown */
	__u32 flags;
};

/* Stack ids that have no definition. */
#define STACK_UNKNOWN 0
#define STACK_EMPTY 1

/* Only `depth` frames are sent, innermost first. */
struct stack_record {
	struct record header;
	__u64 id;
	__u32 depth;
	__u16 truncated;
	__u16 borrowed; /* then come this many of the lender's outermost frames */
	__u64 lender;   /* a stack that was defined before */
	struct frame_record frames[STACK_DEPTH_MAX];
};

/* How to trace a request. */
struct trace_order {
	__u64 id;    /* of an on-demand trace, else 0 */
	__u32 limit; /* of hits or ticks; 0 if it is not traced */
	__u16 watch; /* by a watchpoint, not a clock */
	__u16 place; /* with an id: its index among the wants */
};

enum start_text {
	START_TEXT_TITLE,
	START_TEXT_METHOD,
	START_TEXT_HOST,
	START_TEXT_TRACEPARENT,
	START_TEXT_URI,
};

struct start_record {
	struct record header;
	__u32 sapi;
	__u32 adopted; /* it was running before its probes were in place */
	struct trace_order order;
	__u64 request_time; /* if adopted: PHP's REQUEST_TIME_FLOAT, as the bits of a double; or 0 */
};

/* RECORD_SCRIPT, a bare header: in place of a start, for command-line PHP. Texts: its first arguments. */
#define SCRIPT_ARGUMENTS_MAX 4

struct end_record {
	struct record header;
	__u64 cpu_ns;
	__u64 runqueue_ns;
	__u64 blocked_ns;
	__u64 responded_ns; /* when the client was first seen to be served, or 0 */
	__u64 memory_peak_bytes;
	__u64 last_stack; /* where a signal killed it */
	__s32 status;
	__s32 exit_status;
	__u8 ran_script;
	__u8 died;
	__u8 signal;
	__u8 padding[5];
};

/* Also a timeline's RECORD_TICK. */
struct sample_record {
	struct record header;
	__u64 stack;
};

/* The id of a frame that stands for no call. */
#define FUNCTION_NONE 1

/* The frame is a generator's, which runs many times for one call. */
#define HIT_GENERATOR 1
/* The first hit, but not the first store. A tick with the whole stack has come just before it. */
#define HIT_LATE 2

/* The engine has made a frame its current one. */
struct hit_record {
	struct record header;
	__u64 frame; /* 0 if PHP code has ended */
	__u64 previous;
	__u64 function;
	__u32 number;     /* by the event's own count, so that a gap shows */
	__u32 handler_ns; /* of the hit before */
	__u32 flags;
	__u32 padding;
};

/* A deeper stack is cut. Servers keep up to 16 KB of buffers for one system call there. */
#define NATIVE_STACK_BYTES (28 << 10)
/* Further native processes count as the loss `threads_full`. */
#define NATIVES_MAX 4096

/* Registers go by DWARF's numbers. */
#if defined(__aarch64__) || defined(__TARGET_ARCH_aarch64)
#define DWARF_SP 31
#define DWARF_IP 32
#else
#define DWARF_SP 7
#define DWARF_IP 16
#endif
#define NATIVE_REGISTERS (DWARF_IP + 1)

/* A sample of native code. Only `stack_bytes` of the stack are sent; without any, there are no registers. */
struct native_record {
	struct record header;
	__u64 php_stack; /* in a PHP request */
	__u32 pid;       /* 0 in a PHP request */
	__u32 is_new;    /* its thread is not among the stack tops */
	__u16 kernel_count;
	__u16 chain_count;
	__u32 stack_bytes;
	__u64 registers[NATIVE_REGISTERS];
	__u64 kernel[64]; /* innermost first */
	__u64 chain[127]; /* by frame pointers, if the kernel followed them */
	__u8 stack[NATIVE_STACK_BYTES];
};

/* In place of a start, for a timed native function. */
/* One with no thread stands for this many traps that timed no call. Its `request` is their process's pid. */
#define IDLE_TRAPS_PER_RECORD 256

struct native_call_record {
	struct record header;
	__u64 address;
};

/* The code in which frame pointers can be followed, if any. */
struct native_process {
	__u64 chained_start;
	__u64 chained_bytes;
};

/* Where a thread's stack ends, so that no more is copied. Threads that share a place only copy more. */
#define STACK_TOPS 1024

struct stack_top {
	__u64 thread;
	__u64 top;
};

enum call_system {
	CALL_MYSQL,
	CALL_POSTGRESQL,
};

enum call_action {
	CALL_CONNECT,
	CALL_QUERY,
	CALL_PREPARE,
	CALL_EXECUTE,
};

/* The start of a round trip to a database. Texts: host, port, statement. */
struct call_record {
	struct record header;
	__u64 stack;
	__u64 connection;
	__u64 statement; /* ties an execution to its preparation */
	__u16 system;
	__u16 same_peer; /* as in the request's previous call, so host and port are empty */
	__u32 action;
};

/* The connection's latest call has lasted until now: its answer, or its rows, have arrived. */
struct progress_record {
	struct record header;
	__u64 connection;
};

/* RECORD_URL, a bare header: curl starts a transfer. Text: the URL. */

#define SYSCALL_UNKNOWN (-1)

/* Text: a URL, if the innermost function works on one. Without that or a socket, it ends at `family`. */
struct off_cpu_record {
	struct record header;
	__u64 stack;
	__s32 syscall;
	__u32 in_call;    /* inside the PHP function that made the latest call_record */
	__u32 descriptor; /* the system call's first argument, or the first that it polls */
	__u32 polled;     /* how many it polls; 0 for another system call */
	/* If that is a socket, and not in a call: */
	__u16 family;
	__be16 port;
	__u32 padding;
	__u8 address[16];
};

#define OFF_CPU_BYTES_MIN offsetof(struct off_cpu_record, family)

struct on_cpu_record {
	struct record header;
	__u64 blocked_ns;
	__u64 runqueue_ns;
};

/* Texts: class, file. */
struct throw_record {
	struct record header;
	__u64 stack;
	__u64 object;
	__u64 line; /* with the file, where the exception was made */
};

/* Told from the start of the message, which itself stays in the kernel: it holds user data. */
enum fatal_cause {
	FATAL_OTHER,
	FATAL_UNCAUGHT,
	FATAL_MEMORY_LIMIT,
	FATAL_OUT_OF_MEMORY,
	FATAL_TIME_LIMIT,
};

/* Text: file. */
struct fatal_record {
	struct record header;
	__u64 stack;
	__u32 type; /* PHP's E_ constant */
	__u32 cause;
	__u32 line;
	__u32 padding;
};

/*
 * Sent once for each thread, through a perf buffer rather than the ring: perf adds the pid as our own
 * PID namespace knows it, which BPF cannot work out without the kernel's BTF.
 */
struct introduction {
	__u32 thread;
};

/* Sent through a perf buffer, to the thread of ours that waits on the worker's CPU. */
struct arming {
	struct trace_order order;
	__u64 request;
	__u64 address; /* to watch */
	__u32 thread;
	__u32 padding;
};

/* On-demand traces that can wait at once. More are refused. */
#define WANTS_MAX 8

/* A pattern is a prefix of its text. Two bytes in it are special. */
#define PATTERN_BYTES 256
#define PATTERN_SEGMENT 1 /* all up to the next slash */
#define PATTERN_END 2     /* the end of the text or of a URI's path, also after a slash */

enum want_part {
	WANT_TITLE,
	WANT_METHOD,
	WANT_URI,
	WANT_PARTS,
};

struct want {
	struct trace_order order; /* without an id, this place is free */
	__u64 claims;             /* 1 while a request has it */
	char patterns[WANT_PARTS][PATTERN_BYTES];
};

struct periodic_trace {
	struct trace_order order;
	__u64 every;
	__u64 requests; /* counted by the kernel */
};

enum php_sapi {
	SAPI_FASTCGI,
	SAPI_CLI,
	SAPI_CGI, /* php-cgi, which speaks FastCGI too */
	SAPI_APACHE,
	SAPI_BUILT_IN, /* php -S */
	SAPI_NATIVE,   /* no PHP at all */
};

/* One running PHP, as its threads see it. */
struct php_addresses {
	__u64 executor_globals;
	__u64 sapi_globals;
	__u64 core_globals;
	__u64 sapi_module;
	__u64 heap_pointer;
	__u32 layout; /* an index into the map of layouts */
	__u32 sapi;
};

#define OPCACHE_RESTART_KINDS 3

/* Opcache's shared memory: see bpf/programs/paths.h. All 0 if there is none, or it is not known. */
struct opcache {
	__u64 start;
	__u64 bytes;
	__u64 restarts; /* the address of their counts */
	__u64 id;       /* another opcache may lie at the same addresses */
};

/*
 * Keyed by the probed instruction's address, which a worker shares with its master. A new worker is
 * therefore known from its first request, before user space has heard of it.
 */
struct site {
	struct php_addresses php;
	struct opcache opcache; /* at a request's start */
	__u64 meaning;          /* enum engine_site */
};

/* From the kernel's BTF. Without it all are 0, and waits lack their system call and their peer. */
struct kernel_layout {
	__u32 known;
	__u32 task_files;
	__u32 files_table;
	__u32 table_size;
	__u32 table_files;
	__u32 file_private;
	__u32 socket_file;
	__u32 socket_sock;
	__u32 sock_family;
	__u32 sock_port;
	__u32 sock_address;
	__u32 sock_address6;
};

/* What is given up when we cost more than our budget. Each level includes those before it. */
enum shed_level {
	SHED_NOTHING,
	SHED_TRACES, /* but for those on demand */
	SHED_STACKS, /* of calls and waits, but for their innermost frame */
	SHED_SPANS,  /* calls and waits altogether */
	SHED_SAMPLES,
	SHED_MOST = SHED_SAMPLES,
};

/* Fixed before the programs are loaded. */
struct settings {
	/* Our PID namespace, or 0 for the kernel's first. */
	__u64 namespace_device;
	__u64 namespace_inode;
	struct kernel_layout kernel;
	__u32 native_processes;
	__u32 native_frames; /* below PHP's */
	__u32 no_memo;       /* to measure what it saves: every stack and function is defined at each use */
};

/*
 * Mapped into user space. A map's system calls switch off perf's BPF handlers on their CPU, and can be
 * preempted in that state, so nothing that is read often goes through them.
 */
struct shared {
	/* Written by user space. */
	__u64 epoch;
	__u64 shed_level;
	__u64 detail_until; /* a position in the ring, past which only starts and ends get in; 0 for none */
	__u64 dozing;       /* the clocks are stopped, and a request's start is to wake the reader */
	__u64 adoptee_count;
	__u64 want_count;
	struct want wants[WANTS_MAX];
	struct periodic_trace periodic_timeline;
	struct periodic_trace periodic_calls;
	struct stack_top stack_tops[STACK_TOPS];
	/* Written by the kernel. */
	__u64 roused_ns; /* the first such start */
	__u64 spent_ns;  /* in the workers: see charge() */
	__u64 self_test_hits;
	__u64 ring_full;
	__u64 event_rate;
	__u64 request_lost;
	__u64 threads_full;
	__u64 walker_busy;
	__u64 stray_hits;
};
