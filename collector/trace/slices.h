/* The inside of a chart: the slices that are open, for the files that build it. */
#pragma once

#include <uthash.h>

#include "collector/trace/chart.h"

#define NO_SLICE (-1)
/* Deeper recursion ends the exact part. */
#define LEVELS_MAX 16384

/* One frame of the request's stack. */
struct level {
	uint64_t address; /* 0 if it is known only from a whole stack */
	uint64_t previous;
	int32_t function; /* in the trace, or NO_SLICE */
	int64_t added_ns; /* by hits in this frame itself */
};

enum exactness {
	EXACT_NOT_YET,
	EXACT_NOW,
	EXACT_NO_MORE,
};

struct chart {
	struct trace *trace;
	int64_t origin_ns;
	struct known_function *functions;
	struct level *levels; /* outermost first */
	size_t depth;
	size_t capacity;
	struct frame runqueue;
	struct frame other;

	/* hits.c */
	enum exactness exactness;
	int64_t last_hit_ns;
	int64_t timed_trap_ns;
	int64_t trap_ns;
	int64_t costed_hits;
	struct parked_fiber *fibers;
	size_t parked_levels;
};

int32_t chart_function(struct chart *chart, const struct frame *function, uint32_t line);
void chart_push(struct chart *chart, int64_t at_ns, struct level level, enum slice_kind kind);
void chart_pop_to(struct chart *chart, int64_t at_ns, size_t depth);
bool chart_is_full(const struct chart *chart);

/* hits.c */
void hits_finish(struct chart *chart, int64_t at_ns);
void hits_clear(struct chart *chart);
