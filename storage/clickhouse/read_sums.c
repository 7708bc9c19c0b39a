/* The reads that sum rollups by step or by stack. */
#include <sys/param.h>

#include "common/memory.h"
#include "storage/clickhouse/read.h"

/* Stacks can be deep, so they are loaded this many at a time. */
#define STACKS_PER_LOAD 2000
/* What they are made from takes as much as their frames do. */
#define STACK_GLOSSARY_BYTES_MAX (3 * GLOSSARY_BYTES_MAX)

int fleet_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                     struct timeseries *series)
{
	enum rollup_kind kind = filter->query_id ? ROLLUP_QUERY : ROLLUP_REQUESTS;
	CLEANUP(sql_clear) struct sql sql = {0};
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, series);
	timeseries_start(series, filter, select_step_s(&read, kind, step_s));

	CLEANUP(freep) char *keys = memory_printf("intDiv(start_s, %" PRId64 ") AS step", series->step_s);

	select_sums(&sql, &read,
	            (struct selection){.kind = kind, .step_s = series->step_s, .with_histogram = true}, keys);
	/* A script's time has a subject. Summed with the requests' time, it would pass for theirs. */
	if (kind == ROLLUP_REQUESTS && !filter->service && !filter->endpoint)
		sql_add(&sql, " AND subject = 0");
	sql_add(&sql, " GROUP BY step");
	FOR_EACH_ROW(rows, &read, &sql) {
		uint64_t index = take_number(&rows) - series->points->start_unix_s / series->step_s;
		struct measures measures = {0};

		sums_take_measures(&rows, sums_table(kind), true, &measures);
		if (index < series->count && series->points[index].totals.latency.count == 0)
			series->points[index].totals = measures.totals;
		else
			measures_clear(&measures);
	}
	return fleet_read_end(&read);
}

struct weighed {
	uint64_t stack;
	int64_t cpu_samples;
	int64_t wall_us;
};

/* The heaviest first. One more than the limit tells that there are more. */
static struct weighed *read_weights(struct fleet_read *read, size_t *count)
{
	CLEANUP(sql_clear) struct sql sql = {0};
	struct weighed *weights = NULL;

	select_sums(&sql, read, (struct selection){.kind = ROLLUP_PROFILE}, "subject");
	/* A stack that a node has since summed under FRAME_OTHER is left with nothing. */
	sql_add(&sql,
	        " GROUP BY subject HAVING sum(cpu_samples) > 0 OR sum(wall_us) > 0"
	        " ORDER BY sum(cpu_samples) * %" PRId64 " + sum(wall_us) DESC, subject LIMIT %zu",
	        stack_heaviness(1, 0), read->filter.limit + 1);
	FOR_EACH_ROW(rows, read, &sql) {
		struct weighed *weight = ARRAY_APPEND(weights, *count);

		weight->stack = take_number(&rows);
		weight->cpu_samples = (int64_t)take_number(&rows);
		weight->wall_us = (int64_t)take_number(&rows);
	}
	return weights;
}

static struct totals read_total(struct fleet_read *read, enum rollup_kind kind)
{
	CLEANUP(sql_clear) struct sql sql = {0};
	struct measures measures = {0};

	select_sums(&sql, read, (struct selection){.kind = kind}, "scope");
	sql_add(&sql, " GROUP BY scope");
	FOR_EACH_ROW(rows, read, &sql) {
		take_sized(&rows, 1);
		sums_take_measures(&rows, sums_table(kind), false, &measures);
	}
	return measures.totals;
}

/* Gives the profile as many of the stacks as it may hold. Whether those were all. */
static bool fill_stacks(struct fleet_read *read, const struct weighed *weights, size_t count,
                        struct profile *profile)
{
	bool is_whole = true;
	size_t frames = 0;

	for (size_t i = 0; i < count; i++) {
		if (profile->count == read->filter.limit || frames >= PROFILE_FRAMES_MAX)
			return false;
		if (i % STACKS_PER_LOAD == 0) {
			if (glossary_size_bytes(read->glossary) >= STACK_GLOSSARY_BYTES_MAX)
				return false;
			for (size_t next = i; next < MIN(i + STACKS_PER_LOAD, count); next++)
				glossary_want(read->glossary, weights[next].stack);
			glossary_load(read->glossary, read->connection);
		}

		struct stack *stack = glossary_stack(read->glossary, weights[i].stack);

		is_whole &= stack != NULL;
		frames += stack ? stack->depth : 0;
		if (stack)
			profile->rows[profile->count++] = (struct stack_weight){
				stack, MAX(weights[i].cpu_samples, 0), MAX(weights[i].wall_us, 0)};
	}
	return is_whole;
}

static void add_rest(struct fleet_read *read, struct profile *profile, bool is_full)
{
	/* Asked for after the stacks, so it has all that they have. */
	struct totals total = read_total(read, ROLLUP_PROFILE);
	struct stack_weight rest = {NULL, total.count, total.total_us};

	profile->count -= is_full;
	for (size_t i = 0; i < profile->count; i++) {
		rest.cpu_samples = (int64_t)((uint64_t)rest.cpu_samples - profile->rows[i].cpu_samples);
		rest.wall_us = (int64_t)((uint64_t)rest.wall_us - profile->rows[i].wall_us);
	}
	profile->rows[profile->count++] =
		(struct stack_weight){NULL, MAX(rest.cpu_samples, 0), MAX(rest.wall_us, 0)};
}

static size_t frame_count(const struct profile *profile)
{
	size_t frames = 0;

	for (size_t i = 0; i < profile->count; i++)
		frames += profile->rows[i].stack->depth;
	return frames;
}

int fleet_profile(struct reader *reader, const struct filter *filter, struct profile *profile)
{
	struct fleet_read read;
	size_t count = 0;

	fleet_read_begin(&read, reader, filter, profile);

	CLEANUP(freep) struct weighed *weights = read_weights(&read, &count);

	profile->rows = result_array(profile, count + 1, sizeof(*profile->rows));
	if (!fill_stacks(&read, weights, count, profile))
		add_rest(&read, profile,
		         profile->count == filter->limit || frame_count(profile) >= PROFILE_FRAMES_MAX);
	profile->request_count = read_total(&read, ROLLUP_REQUESTS).count;
	return fleet_read_end(&read);
}
