/*
 * The data model: what the collector hands to a store, and what a store hands back.
 *
 * Texts, stacks and series are immutable and counted by reference, so the thread that writes a batch
 * shares them with the thread that made it. Each has an id hashed from its content, which is therefore
 * the same on every node and in every run. All `_ref` and `_unref` functions accept NULL.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The memory of all texts and stacks. Whoever holds one cannot tell how much that keeps alive. */
int64_t model_shared_bytes(void);

struct text {
	uint64_t id;
	atomic_uint references;
	uint32_t length;
	char chars[]; /* valid UTF-8 without control characters, ending in a NUL */
};

/* Repairs what is not printable UTF-8. */
struct text *text_new(const char *bytes, size_t length);
struct text *text_from(const char *string);
struct text *text_ref(struct text *text);
void text_unref(struct text *text);

static inline void text_unrefp(struct text **text)
{
	text_unref(*text);
}

/* 0 for NULL, which is no text's id. */
static inline uint64_t text_id(const struct text *text)
{
	return text ? text->id : 0;
}

struct frame {
	struct text *function;
	struct text *file; /* NULL for a function that is built into PHP */
	uint32_t line;     /* 0 if unknown */
};

/* Frames that stand for no PHP function. */
#define FRAME_UNKNOWN "[unknown]"     /* could not be read */
#define FRAME_TRUNCATED "[truncated]" /* outermost: the stack went on */
#define FRAME_ENGINE "[engine]"       /* alone: PHP was starting, compiling or ending the request */
#define FRAME_RUNQUEUE "[runqueue]"   /* innermost: ready to run, but given no CPU */
#define FRAME_UNSAMPLED "[cpu]"       /* alone: CPU time of one request that no sample fell into */

struct stack {
	uint64_t id;
	atomic_uint references;
	uint32_t depth;
	struct frame frames[]; /* innermost first */
};

/* Takes its own references to the frames' texts. */
struct stack *stack_new(const struct frame *frames, uint32_t depth);
struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);

#define STACK_ID_EMPTY 1
/* The id of a stack that has these frames inside those of another. */
uint64_t stack_id_within(uint64_t around_id, const struct frame *frames, uint32_t count);

static inline void stack_unrefp(struct stack **stack)
{
	stack_unref(*stack);
}

/* The labels that every rollup and request is filed under, and that reads filter by. */
struct series {
	uint64_t id;
	atomic_uint references;
	struct text *service;
	struct text *version;   /* NULL if unknown */
	struct text *endpoint;  /* NULL for what concerns the whole service */
	struct text *namespace; /* NULL outside Kubernetes */
	struct text *pod;       /* the same, and for what concerns the whole service */
};

struct series *series_new(struct text *service, struct text *version, struct text *endpoint);
struct series *series_new_in_pod(struct text *service, struct text *version, struct text *endpoint,
                                 struct text *namespace, struct text *pod);
struct series *series_ref(struct series *series);
void series_unref(struct series *series);

/* Where a request's wall time goes. Stored by position: add at the end only. */
#define TIME_KINDS(X) X(cpu) X(runqueue) X(db) X(cache) X(http) X(io) X(lock) X(sleep) X(other)

enum time_kind {
#define X(name) TIME_##name,
	TIME_KINDS(X)
#undef X
	TIME_KIND_COUNT
};

const char *time_kind_name(enum time_kind kind);

/* Stored by number. */
enum outcome {
	OUTCOME_OK,
	OUTCOME_ERROR,
	OUTCOME_DIED,
	OUTCOME_COUNT,
};

const char *outcome_name(enum outcome outcome);

/* Stored by number. */
enum span_source {
	SPAN_CALL, /* one call, seen by a probe: these can be counted */
	SPAN_WAIT, /* time off the CPU: one call can wait many times, or never */
};

struct span {
	enum time_kind kind;
	enum span_source source;
	struct text *name;   /* a normalized statement, "connect", a function such as "Redis::get" */
	struct text *system; /* "mysql" or "postgresql" if `name` is a statement that was run, else NULL */
	struct text *peer;   /* "host:port" or a socket's path; NULL if unknown */
	struct stack *stack; /* NULL if unknown */
	int64_t start_us;    /* from the request's start */
	int64_t duration_us;
};

/* One CPU sample, for the request's time axis. */
struct sample {
	struct stack *stack;
	int64_t at_us; /* from the request's start */
};

/* One line of a profile. */
struct stack_weight {
	struct stack *stack;
	int64_t cpu_samples;
	int64_t wall_us; /* on the CPU and off it */
};

struct failure {
	struct text *class;  /* an exception's class, a kind such as "memory_limit", a signal's name */
	struct text *file;   /* NULL if unknown */
	uint32_t line;       /* 0 if unknown */
	struct stack *stack; /* NULL if unknown */
};

/* Owns its arrays, and one reference to each text, stack and series in it. */
struct request {
	uint64_t id;
	struct series *series;
	struct text *method;
	struct text *host;       /* NULL if unknown */
	struct text *path;       /* masked, without the query string */
	struct text *trace_id;   /* 32 hex digits, or NULL */
	struct text *node;       /* set only by a fleet's store */
	uint64_t parent_span_id; /* from the same header as trace_id, or 0 */
	uint8_t trace_flags;     /* the same */
	int32_t pid;             /* 0 if unknown */
	int32_t status;          /* 0 if unknown */
	int32_t signal;          /* what killed the worker, or 0 */
	enum outcome outcome;
	bool partial; /* some of its detail is missing: capped, lost, or from before the collector started */
	int64_t start_unix_us;
	int64_t response_us;
	int64_t wall_us;
	bool has_time; /* whether time_us was measured */
	int64_t time_us[TIME_KIND_COUNT];
	int64_t memory_peak_bytes; /* 0 if unknown */
	struct failure failure;    /* class is NULL if there is none */

	struct span *spans; /* by start */
	size_t span_count;
	int64_t spans_dropped; /* past the cap; the rollups still count them */
	struct sample *samples;
	size_t sample_count;
	struct stack_weight *profile;
	size_t profile_count;
	struct trace *trace; /* NULL unless it was traced: see storage/trace.h */
};

void request_free(struct request *request);

/* A statement's id in the API. */
uint64_t query_id(const struct text *system, const struct text *statement);
