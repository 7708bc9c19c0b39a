/* A request between its start and its end, for the files of this folder. */
#pragma once

#include <uthash.h>

#include "collector/naming/statement_cap.h"
#include "collector/naming/wait_kinds.h"
#include "collector/requests/assembler.h"
#include "collector/requests/keeper.h"
#include "collector/requests/recent.h"
#include "collector/symbols/symbols.h"

/* Connections whose latest call can still grow. With more, the oldest call counts as it stands. */
#define OPEN_CALLS_MAX 8
/* An uncaught exception may be followed by caught ones, in a shutdown function. */
#define THROWS_KEPT 4

struct assembler {
	struct assembler_config config;
	struct symbols *symbols;
	struct keeper *keeper;
	struct recent *recent;
	struct statement_cap *statement_cap;
	struct worker *workers;
	struct work_name *work_names;
	uint64_t id_seed;
	int64_t last_start_ns;
	struct known_texts {
		struct text *systems[2]; /* by enum call_system */
		struct text *connect;
		struct text *unknown;
		struct text *other;
		struct text *runqueue;
		struct text *n_plus_one;
		struct text *unnamed_service;
	} texts;
	struct stack *unsampled;
};

/* A thread that serves requests. */
struct worker {
	uint32_t thread;
	struct open_request *request;
	struct statement *statements; /* prepared ones */
	UT_hash_handle hh;
};

struct open_call {
	uint64_t connection; /* 0 if this place is free */
	uint32_t descriptor; /* of its socket, once a call has waited on it; else 0 */
	int64_t start_ns;
	int64_t end_ns;
	struct span span;
};

struct open_wait {
	int64_t start_ns; /* 0 while the worker runs */
	struct stack *stack;
	struct wait_meaning meaning;
	struct text *peer;
	struct open_call *call; /* the query that it is a part of, or NULL */
};

struct transfers {
	struct text *new_peers; /* of those that started since the last wait */
	uint32_t new_count;
	struct text *single_peers;
	struct text *multi_peers;
};

struct thrown {
	uint64_t object;
	struct failure failure;
};

struct open_request {
	struct assembler *assembler;
	uint64_t key; /* in its records */
	int64_t start_ns;
	struct text *service;
	struct container *container; /* NULL if its process is in none */
	struct request_line line;    /* in memory only: its query string is never kept */
	char *line_bytes;
	bool ignored;
	bool has_jit;
	struct request *detail; /* its series is NULL until the name is settled */
	struct stack *last_stack;
	struct stack
		*native_stack; /* for a timed native call: its function, which stands for its waits' stacks */

	/* profile.c */
	struct weight *weights;
	/* queries.c */
	struct run *runs;
	size_t run_count;
	struct repeat *repeats;
	/* calls.c */
	struct open_call calls[OPEN_CALLS_MAX];
	struct open_call *last_call;
	struct text *last_peer;
	/* waits.c */
	struct open_wait wait;
	int64_t blocked_ns[TIME_KIND_COUNT];
	int64_t responded_ns;
	int64_t span_gaps_us; /* between the waits that the latest span joins */
	/* transfers.c */
	struct transfers transfers;
	/* failures.c */
	struct thrown throws[THROWS_KEPT]; /* newest first */
	struct failure cause;              /* what a 5xx is blamed on */
	struct failure fatal;
	/* traces.c */
	struct open_trace *trace;
	int64_t slow_after_ns;
	/* scripts.c */
	struct script *script; /* NULL for a real request; else `ignored` is set too */
};

/* assembler.c */
void open_request_take(struct worker *worker, const void *record, size_t size);

/* open_request.c */
/* With no name yet. */
struct open_request *open_request_bare(struct assembler *assembler, const struct record *start, pid_t pid);
struct open_request *open_request_new(struct assembler *assembler, const struct start_record *record,
                                      size_t size);
/* Names it after its container. Does nothing for NULL. */
void open_request_place(struct open_request *request, struct container *container);
void open_request_free(struct open_request *request);
void open_request_finish(struct open_request *request, const struct end_record *end);
/* What this stack of it counts under. Settles the name early, if there is too much to hold until the end. */
struct series *open_request_series(struct open_request *request, const struct stack *stack);
/* Notes the stack as the request's latest. */
struct stack *open_request_stack(struct open_request *request, uint64_t id);
/* Takes over the span's references. */
void open_request_add_span(struct open_request *request, struct span span, int64_t start_ns, int64_t end_ns);
void span_clear(struct span *span);

/* profile.c */
void profile_take_sample(struct open_request *request, const struct sample_record *record);
/* Notes the stack as the request's latest, without a line that a sample cannot know. */
struct stack *profile_sampled_stack(struct open_request *request, uint64_t id);
void profile_add_sample(struct open_request *request, struct stack *stack, int64_t at_ns);
void profile_add_wait(struct open_request *request, struct stack *stack, int64_t duration_ns);
/* Moves what there is so far to the rollups. */
void profile_roll_up(struct open_request *request, int64_t unix_us);
void profile_finish(struct open_request *request, int64_t unix_us);
void profile_clear(struct open_request *request);

/* queries.c */
void queries_add(struct open_request *request, const struct span *span, int64_t duration_ns);
void queries_roll_up(struct open_request *request, int64_t unix_us);
void queries_finish(struct open_request *request, int64_t unix_us);
void queries_clear(struct open_request *request);

/* calls.c */
void calls_take_call(struct worker *worker, const struct call_record *record, size_t size);
void calls_take_progress(struct open_request *request, const struct progress_record *record);
/*
 * Whether a database is on that port, which is 0 for a local socket. `*ret` is the latest call on that very
 * connection, or NULL if it is in doubt.
 */
bool calls_on_socket(struct open_request *request, int port, uint32_t descriptor, struct open_call **ret);
/* The latest call, if the request has no other connection. */
struct open_call *calls_only(struct open_request *request);
void calls_settle_all(struct open_request *request);
/* Counts the calls that have shown no progress since then, and that are not being waited for. */
void calls_settle_quiet(struct open_request *request, int64_t since_ns);
void calls_forget_statements(struct worker *worker);

/* waits.c */
void waits_take_off_cpu(struct open_request *request, const struct off_cpu_record *record, size_t size);
void waits_take_on_cpu(struct open_request *request, const struct on_cpu_record *record);
void waits_finish(struct open_request *request, const struct end_record *end);
void waits_clear(struct open_request *request);

/* transfers.c */
void transfers_take_url(struct transfers *transfers, const struct record *record, size_t size);
/* "a:443, b:443" or NULL, for a wait in this function. `polled`: on how many sockets, or 0 if unknown. */
struct text *transfers_peers(struct transfers *transfers, const struct text *function, uint32_t polled);
void transfers_clear(struct transfers *transfers);

/* failures.c */
void failures_take_throw(struct open_request *request, const struct throw_record *record, size_t size);
void failures_take_fatal(struct open_request *request, const struct fatal_record *record, size_t size);
void failures_finish(struct open_request *request, const struct end_record *end);
void failures_clear(struct open_request *request);

/* native_samples.c */
/* NULL if the function is not known. */
struct open_request *native_call_begin(struct assembler *assembler, const struct native_call_record *record);
/* `request` is NULL outside a timed call. */
void native_take_sample(struct assembler *assembler, struct open_request *request,
                        const struct native_record *record, size_t size);
void native_take_php_sample(struct open_request *request, const struct native_record *record, size_t size);

/* traces.c */
void traces_begin(struct open_request *request, const struct start_record *record);
void traces_begin_if_slow(struct worker *worker, int64_t now_ns);
/* For each record of a request that has a trace, after the other files have taken it. */
void traces_take(struct open_request *request, const struct record *record);
/* Gives the trace to the request's detail, if there is one and it can be kept. */
void traces_finish(struct open_request *request, const struct record *end, bool can_keep);
void traces_clear(struct open_request *request);

/* scripts.c */
struct open_request *scripts_begin(struct assembler *assembler, const struct record *record, size_t size);
void scripts_take(struct worker *worker, const struct record *record, size_t size);
struct series *scripts_series(struct open_request *request, const struct stack *stack);
/* Moves what there is so far to the rollups. `last`: nothing more will come. */
void scripts_flush(struct open_request *request, int64_t until_ns, bool last);
void scripts_clear(struct open_request *request);
void scripts_forget_names(struct assembler *assembler, int64_t unused_since_ns);
