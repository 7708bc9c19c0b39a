/* Holds the perf events of the running traces, within the caps on them. Any thread may call these. */
#pragma once

#include <stdbool.h>

#include "collector/attach/spares.h"

#define RUNNING_TRACES_MAX 256
/* A minute or two of CPU, at the rates to which a long timeline slows. */
#define TICKS_MAX 60000

struct trace_key {
	uint32_t thread; /* as in the ring's records */
	uint64_t request;
};

struct armer;

struct armer *armer_new(const struct programs *programs, struct spares *spares);
void armer_free(struct armer *armer);

/* On-demand traces pass both: there are only WANTS_MAX of them. */
void armer_set_caps(struct armer *armer, int running, int per_second);

/* Whether it was within the caps, and the thread still there. */
bool armer_arm(struct armer *armer, pid_t thread, const struct arming *arming);
/* Replaces the watchpoint by a clock. */
void armer_switch_to_clock(struct armer *armer, struct trace_key key);
void armer_set_period(struct armer *armer, struct trace_key key, int64_t period_ns);

struct armed {
	int64_t since_ns; /* 0 if it never was */
	int watch_error;  /* a negative errno, if a clock had to stand in for the watchpoint */
	int64_t hits;
	bool ticks_ran_out;
};

struct armed armer_release(struct armer *armer, struct trace_key key);

/* Releases what was armed before that time for a request that is not being traced: it had already ended. */
void armer_tidy(struct armer *armer, int64_t before_ns,
                bool (*is_traced)(void *context, struct trace_key key), void *context);

struct armer_counts {
	int running;
	int64_t capped; /* the traces that the caps have turned away */
};

struct armer_counts armer_count(struct armer *armer);
