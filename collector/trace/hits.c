/*
 * From the engine's stores of its current frame to calls and returns.
 *
 * A store of a frame that is on the stack is a return to it, and a store of any other frame is a call. The
 * new frame's link to its caller is not used for that: a generator gets its own only after the store, and
 * the compiler may order the two either way.
 */
#include <string.h>
#include <sys/param.h>

#include "collector/trace/slices.h"
#include "common/memory.h"

/* Of all suspended fibers together. A fiber that is forgotten ends the exact part when it goes on. */
#define PARKED_LEVELS_MAX 65536

/* A gap between hits of more than this many traps is PHP's own work, and says nothing of their cost. */
#define SHORT_GAP_TRAPS 3
/* Each short gap moves the estimate by this part of the first one. */
#define ESTIMATE_STEPS 256

struct parked_fiber {
	uint64_t address; /* of its innermost frame */
	size_t count;
	UT_hash_handle hh;
	struct level levels[];
};

static void forget_fiber(struct chart *chart, struct parked_fiber *fiber)
{
	HASH_DEL(chart->fibers, fiber);
	chart->parked_levels -= fiber->count;
	free(fiber);
}

void hits_clear(struct chart *chart)
{
	while (chart->fibers)
		forget_fiber(chart, chart->fibers);
}

bool chart_is_past_hits(const struct chart *chart)
{
	return chart->exactness == EXACT_NO_MORE;
}

static void end_exactness(struct chart *chart, const char *reason)
{
	chart->exactness = EXACT_NO_MORE;
	chart->trace->exact_until_ns = chart->last_hit_ns - chart->origin_ns;
	chart_fall_short(chart, reason);
}

void chart_take_loss(struct chart *chart)
{
	if (chart->exactness == EXACT_NOW)
		end_exactness(chart, "calls were lost: the collector fell behind");
	chart_fall_short(chart, "events were lost: the collector fell behind");
}

/* The fiber's frames are those inside the one that it hands over to. */
static void park_fiber(struct chart *chart, size_t depth)
{
	size_t count = chart->depth - depth;
	const struct level *top = &chart->levels[chart->depth - 1];

	if (count < 2 || top->function == NO_SLICE ||
	    strcmp(chart->trace->functions[top->function].function->chars, "Fiber::suspend") != 0)
		return;
	if (chart->parked_levels + count > PARKED_LEVELS_MAX) {
		end_exactness(chart, "too many fibers were suspended at once");
		return;
	}

	struct parked_fiber *fiber = memory_new(sizeof(*fiber) + count * sizeof(struct level));
	fiber->address = top->address;
	fiber->count = count;
	memcpy(fiber->levels, chart->levels + depth, count * sizeof(struct level));
	chart->parked_levels += count;
	HASH_ADD(hh, chart->fibers, address, sizeof(fiber->address), fiber);
}

static bool resume_fiber(struct chart *chart, const struct hit_record *hit)
{
	struct parked_fiber *fiber;

	HASH_FIND(hh, chart->fibers, &hit->frame, sizeof(hit->frame), fiber);
	if (!fiber)
		return false;
	for (size_t i = 0; i < fiber->count; i++)
		chart_push(chart, (int64_t)hit->header.at_ns, fiber->levels[i], SLICE_RESUMED);
	forget_fiber(chart, fiber);
	return true;
}

/* Frames from before a late start have no address until they are returned to. */
static bool return_to_early_frame(struct chart *chart, const struct hit_record *hit, int32_t function)
{
	if (!chart->depth || chart->levels[chart->depth - 1].previous != hit->frame)
		return false;
	if (chart->depth > 1 && chart->levels[chart->depth - 2].address)
		return false;
	chart_pop_to(chart, (int64_t)hit->header.at_ns, chart->depth - 1);
	return function != NO_SLICE && chart->depth && chart->levels[chart->depth - 1].function == function;
}

static void place(struct level *level, const struct hit_record *hit)
{
	level->address = hit->frame;
	level->previous = hit->previous;
}

/* How many levels there are up to the one at that address, or 0. */
static size_t depth_of(const struct chart *chart, const struct hit_record *hit)
{
	size_t depth = chart->depth;

	/* Most calls say so, which spares a search of the whole stack. */
	if (depth && hit->previous == chart->levels[depth - 1].address && !(hit->flags & HIT_GENERATOR))
		return 0;
	while (depth && chart->levels[depth - 1].address != hit->frame)
		depth--;
	return depth;
}

static void follow(struct chart *chart, const struct hit_record *hit, int32_t function)
{
	int64_t at_ns = (int64_t)hit->header.at_ns;
	size_t depth = hit->frame ? depth_of(chart, hit) : 0;
	struct level level = {.function = function};

	if (!hit->frame) {
		chart_pop_to(chart, at_ns, 0);
	} else if (depth && chart->levels[depth - 1].function == function) {
		park_fiber(chart, depth);
		chart_pop_to(chart, at_ns, depth);
	} else if (!depth && return_to_early_frame(chart, hit, function)) {
		place(&chart->levels[chart->depth - 1], hit);
	} else if (!resume_fiber(chart, hit)) {
		/* A trampoline's frame is used again for the method behind it. */
		if (depth)
			chart_pop_to(chart, at_ns, depth - 1);
		place(&level, hit);
		chart_push(chart, at_ns, level, hit->flags & HIT_GENERATOR ? SLICE_RESUMED : SLICE_CALL);
	}
}

/* A late hit comes just after a sample of its whole stack. */
static void begin(struct chart *chart, const struct hit_record *hit, int32_t function)
{
	chart->exactness = EXACT_NOW;
	if (!(hit->flags & HIT_LATE) || !hit->frame)
		chart_pop_to(chart, (int64_t)hit->header.at_ns, 0);
	if (!(hit->flags & HIT_LATE))
		return;

	chart->trace->exact_from_ns = (int64_t)hit->header.at_ns - chart->origin_ns;
	chart_fall_short(chart, "PHP code was running before the watchpoint was set");
	if (chart->depth && chart->levels[chart->depth - 1].function == function)
		place(&chart->levels[chart->depth - 1], hit);
}

/*
 * What the last hit cost fell into the frame that it stored. Between most hits PHP runs for far less than a
 * trap takes, so the running median of the gaps is a trap's cost, which changes with the machine's load.
 */
static void book_cost(struct chart *chart, const struct hit_record *hit)
{
	int64_t gap_ns = (int64_t)hit->header.at_ns - chart->last_hit_ns - hit->handler_ns;
	int64_t step_ns = chart->timed_trap_ns / ESTIMATE_STEPS;
	int64_t cost_ns = chart->trap_ns + hit->handler_ns;

	if (gap_ns < SHORT_GAP_TRAPS * chart->timed_trap_ns)
		chart->trap_ns += gap_ns > chart->trap_ns ? step_ns : -MIN(step_ns, chart->trap_ns);
	chart->trace->added_ns += cost_ns;
	chart->costed_hits++;
	if (chart->depth)
		chart->levels[chart->depth - 1].added_ns += cost_ns;
}

void chart_take_hit(struct chart *chart, const struct hit_record *hit, const struct frame *function)
{
	struct trace *trace = chart->trace;
	bool is_next = hit->number == trace->hits + 1;

	/* This may still be the watchpoint of the worker's last request. */
	if (chart->exactness == EXACT_NOT_YET && !is_next)
		return;
	trace->hits = hit->number;
	if (chart->exactness == EXACT_NOW && !is_next)
		chart_take_loss(chart);
	if (chart->exactness == EXACT_NO_MORE)
		return;

	int32_t index = function ? chart_function(chart, function, function->line) : NO_SLICE;
	if (chart->exactness == EXACT_NOT_YET)
		begin(chart, hit, index);
	else
		book_cost(chart, hit);
	chart->last_hit_ns = (int64_t)hit->header.at_ns;
	follow(chart, hit, index);

	if (trace->hits >= trace->hits_allowed)
		end_exactness(chart, "its budget ran out");
	else if (chart->depth >= LEVELS_MAX)
		end_exactness(chart, "its recursion is too deep");
	else if (chart_is_full(chart))
		end_exactness(chart, "it reached the greatest size of a trace");
}

void hits_finish(struct chart *chart, int64_t at_ns)
{
	struct trace *trace = chart->trace;

	if (chart->exactness == EXACT_NOT_YET)
		return;
	if (chart->exactness == EXACT_NOW)
		trace->exact_until_ns = at_ns - chart->origin_ns;
	/* Those past the exact part cost as much as the others. */
	trace->added_ns =
		trace->hits * (chart->costed_hits ? trace->added_ns / chart->costed_hits : chart->trap_ns);
}
