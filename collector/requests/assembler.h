/* Puts the ring's records together into requests, and hands each finished one to the writer. */
#pragma once

#include "collector/discover/targets.h"
#include "collector/naming/endpoints.h"
#include "collector/native/natives.h"
#include "collector/output/writer.h"
#include "collector/trace/tracer.h"

struct assembler_config {
	struct targets *targets; /* NULL if records come from no process that can be looked at */
	struct endpoint_namer *namer;
	struct writer *writer;
	struct losses *losses;
	struct natives *natives; /* NULL if no native code is sampled */
	struct tracer *tracer;   /* NULL if nothing is traced */
	volatile __u64 *epoch;
	int hz;
};

struct assembler;

struct assembler *assembler_new(const struct assembler_config *config);
void assembler_free(struct assembler *assembler);

/* A record_fn, with the assembler as its context. */
void assembler_take(void *context, const void *bytes, size_t size);

/* Calls have gone unseen until now, and statements may have been prepared among them. */
void assembler_note_gap(struct assembler *assembler);

/* Forgets the workers that targets_tidy() has forgotten. */
void assembler_tidy(struct assembler *assembler);

/*
 * Begins the traces of requests that have turned out slow, and ends what is left over. The ring has been read
 * up to `drained_ns`. Returns whether there is traffic, which makes it worth calling again soon.
 */
bool assembler_tend_traces(struct assembler *assembler, int64_t drained_ns);

/* Hands the writer what running scripts have done until then. `last`: no more records will come. */
void assembler_flush_scripts(struct assembler *assembler, int64_t until_ns, bool last);
/* The same for the stacks of the requests in flight, once no more records will come. */
void assembler_flush_profiles(struct assembler *assembler);

/* Whether no request or script is open. */
bool assembler_is_idle(const struct assembler *assembler);
/* How many of a service's workers are in a request. */
int assembler_count_busy(struct assembler *assembler, const struct text *service);

/* A request in flight. */
struct live_request {
	pid_t pid; /* 0 if unknown */
	const struct text *service;
	const struct container *container; /* NULL if it is in none */
	const struct text *endpoint;
	const struct text *path;
	int64_t elapsed_us;
	enum time_kind doing;
	const struct stack *stack; /* NULL until it is first sampled or waits */
};

void assembler_each_live(struct assembler *assembler,
                         void (*take)(void *context, const struct live_request *request), void *context);
