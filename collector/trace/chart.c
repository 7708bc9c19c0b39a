#include "collector/trace/slices.h"
#include "common/clock.h"
#include "common/memory.h"
#include "storage/reader.h"

/* About 600,000 calls. A trace ends there, so that it fits into one batch. */
#define EVENT_BYTES_MAX (6 << 20)
/* Further ones share FRAME_OTHER. */
#define FUNCTIONS_MAX 30000
/* Every wake-up spends some microseconds in the run queue. */
#define RUNQUEUE_SLICE_NS (20 * NS_PER_US)

struct known_function {
	uint64_t key;
	int32_t index;
	UT_hash_handle hh;
};

struct chart *chart_new(struct trace *trace, int64_t origin_ns, int64_t trap_ns)
{
	struct chart *chart = memory_new(sizeof(*chart));

	chart->trace = trace;
	chart->origin_ns = origin_ns;
	chart->timed_trap_ns = chart->trap_ns = trap_ns;
	chart->runqueue.function = text_from(FRAME_RUNQUEUE);
	chart->other.function = text_from(FRAME_OTHER);
	return chart;
}

void chart_free(struct chart *chart)
{
	if (!chart)
		return;
	while (chart->functions) {
		struct known_function *known = chart->functions;

		HASH_DEL(chart->functions, known);
		free(known);
	}
	hits_clear(chart);
	text_unref(chart->runqueue.function);
	text_unref(chart->other.function);
	free(chart->levels);
	free(chart);
}

static struct known_function *find_function(const struct chart *chart, const struct frame *function,
                                            uint64_t *key)
{
	struct known_function *known;

	*key = function->function->id ^ text_id(function->file) >> 1;
	HASH_FIND_BYHASHVALUE(hh, chart->functions, key, sizeof(*key), (unsigned)*key, known);
	return known;
}

int32_t chart_function(struct chart *chart, const struct frame *function, uint32_t line)
{
	struct trace *trace = chart->trace;
	uint64_t key;
	struct known_function *known = find_function(chart, function, &key);

	if (!known && trace->function_count >= FUNCTIONS_MAX) {
		function = &chart->other;
		line = 0;
		known = find_function(chart, function, &key);
	}
	if (!known) {
		known = memory_new(sizeof(*known));
		known->key = key;
		known->index = (int32_t)trace->function_count;
		HASH_ADD_BYHASHVALUE(hh, chart->functions, key, sizeof(key), (unsigned)key, known);
		*ARRAY_APPEND(trace->functions, trace->function_count) =
			(struct frame){text_ref(function->function), text_ref(function->file), 0};
	}
	if (line)
		trace->functions[known->index].line = line;
	return known->index;
}

void chart_push(struct chart *chart, int64_t at_ns, struct level level, enum slice_kind kind)
{
	if (chart->depth == chart->capacity) {
		chart->capacity = chart->capacity * 2 + 32;
		chart->levels = memory_resize(chart->levels, chart->capacity, sizeof(*chart->levels));
	}
	level.added_ns = 0;
	chart->levels[chart->depth++] = level;
	if (level.function != NO_SLICE)
		trace_enter(chart->trace, at_ns - chart->origin_ns, level.function, kind);
}

void chart_pop_to(struct chart *chart, int64_t at_ns, size_t depth)
{
	while (chart->depth > depth) {
		const struct level *level = &chart->levels[--chart->depth];

		if (level->function != NO_SLICE) {
			trace_leave(chart->trace, at_ns - chart->origin_ns, level->added_ns);
		} else if (chart->depth) {
			chart->levels[chart->depth - 1].added_ns += level->added_ns;
		}
	}
}

bool chart_is_full(const struct chart *chart)
{
	return chart->trace->events.length >= EVENT_BYTES_MAX;
}

void chart_fall_short(struct chart *chart, const char *reason)
{
	if (!chart->trace->shortfall)
		chart->trace->shortfall = text_from(reason);
}

void chart_take_stack(struct chart *chart, int64_t at_ns, const struct stack *stack)
{
	size_t depth = 0;
	uint32_t left = stack->depth;

	if (chart->exactness == EXACT_NOW)
		return;
	if (chart_is_full(chart)) {
		chart_fall_short(chart, "it reached the greatest size of a trace");
		chart_pop_to(chart, at_ns, 0);
		return;
	}
	for (; depth < chart->depth && left; depth++) {
		int32_t function = chart->levels[depth].function;

		if (function != NO_SLICE && function != chart_function(chart, &stack->frames[left - 1], 0))
			break;
		left -= function != NO_SLICE;
	}
	chart_pop_to(chart, at_ns, depth);
	while (left) {
		struct level level = {.function = chart_function(chart, &stack->frames[--left], 0)};

		chart_push(chart, at_ns, level, SLICE_SAMPLED);
	}
}

void chart_take_runqueue(struct chart *chart, int64_t from_ns, int64_t until_ns)
{
	if (until_ns - from_ns < RUNQUEUE_SLICE_NS || chart_is_full(chart))
		return;
	chart_push(chart, from_ns, (struct level){.function = chart_function(chart, &chart->runqueue, 0)},
	           SLICE_SAMPLED);
	chart_pop_to(chart, until_ns, chart->depth - 1);
}

void chart_finish(struct chart *chart, int64_t at_ns)
{
	hits_finish(chart, at_ns);
	chart_pop_to(chart, at_ns, 0);
}
