/* The reads that sum rollups by step or by stack. */
#include <sys/param.h>

#include "common/clock.h"
#include "storage/sqlite/read.h"
#include "storage/sqlite/weights.h"

/* With the largest row, this fits into a table of 6 MiB. Past it, the lighter half is summed as FRAME_OTHER.
 */
#define SUMMED_STACKS_MAX 160000
/* Bounds what stacks are made from, which is more if they share few frames. Half may be read ahead. */
#define PROFILE_LOADED_BYTES_MAX (12 << 20)

/* A script's time counts no request. Summed with the requests' time, it would pass for theirs. */
static bool counts_anything(struct scan *scan)
{
	struct measures figures = {0};

	scan_merge_figures(scan, &figures);
	return figures.totals.count > 0;
}

int read_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                    struct timeseries *series)
{
	enum rollup_kind kind = filter->query_id ? ROLLUP_QUERY : ROLLUP_REQUESTS;
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, series);
	timeseries_start(series, filter, scan_step_s(&read, kind, step_s));

	int64_t first_s = series->points->start_unix_s;
	CLEANUP(freep) struct measures *sums = memory_new(series->count * sizeof(*sums));

	for (scan_start_by_step(&scan, &read, kind, series->step_s); scan_next(&scan);) {
		if (filter->service || filter->endpoint || counts_anything(&scan))
			scan_merge(&scan, &sums[(scan.row.start_s - first_s) / series->step_s]);
	}
	for (size_t i = 0; i < series->count; i++)
		series->points[i].totals = sums[i].totals;
	return read_end(&read);
}

/* The size cap drops profiles before counts. Requests whose profile is gone are not covered. */
static int64_t count_requests(struct read *read)
{
	int64_t profiles_from_s = QUERY_NUMBER(read->database, 0, "SELECT profiles_from_s FROM progress");
	struct measures sum = {0};
	struct scan scan;

	/* So that no copy of an hour or a day reaches across it. */
	if (profiles_from_s > read->filter.from_unix_us / US_PER_S)
		read->filter.from_unix_us = MIN(profiles_from_s, INT64_MAX / US_PER_S) * US_PER_S;
	for (scan_start_totals(&scan, read, ROLLUP_REQUESTS); scan_next(&scan);) {
		if (scan.row.end_s > profiles_from_s)
			scan_merge_figures(&scan, &sum);
	}
	return sum.totals.count;
}

static int compare_numbers(const void *left, const void *right)
{
	return compare_descending(*(const int64_t *)right, *(const int64_t *)left);
}

/* In the table's order, so that each page is read once. */
static void fetch_ahead(struct read *read, const struct weight *rows, size_t count)
{
	CLEANUP(freep) int64_t *numbers = memory_new((count + 1) * sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = rows[i].stack;
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 0; i < count && read->loaded_bytes < PROFILE_LOADED_BYTES_MAX / 2; i++)
		read_fetch_stack(read, numbers[i]);
}

/* Loads the heaviest stacks, and sums the rest in a last row. */
static void fill_profile(struct read *read, struct weights *weights, struct profile *profile)
{
	CLEANUP(freep) struct weight *rows = weights_by_heaviness(weights);
	struct weight rest = weights->left_out;
	size_t count = weights->count;
	size_t frames = 0;
	size_t affordable = 0;
	bool is_full = false;

	weights_clear(weights);
	fetch_ahead(read, rows, MIN(count, read->filter.limit));
	while (affordable < count && !is_full) {
		const struct stack *stack = read_stack(read, rows[affordable++].stack);

		frames += stack ? stack->depth : 0;
		is_full = affordable == read->filter.limit || frames >= PROFILE_FRAMES_MAX ||
		          read->loaded_bytes >= PROFILE_LOADED_BYTES_MAX;
	}
	profile->count = affordable - (is_full && (affordable < count || !weight_is_zero(&rest)));
	for (size_t i = profile->count; i < count; i++) {
		rest.cpu_samples = (uint64_t)rest.cpu_samples + rows[i].cpu_samples;
		rest.wall_us = (uint64_t)rest.wall_us + rows[i].wall_us;
	}
	if (!weight_is_zero(&rest))
		rows[profile->count++] = rest;
	profile->rows = result_array(profile, profile->count, sizeof(*profile->rows));
	for (size_t i = 0; i < profile->count; i++)
		profile->rows[i] = (struct stack_weight){read_stack(read, rows[i].stack), rows[i].cpu_samples,
		                                         rows[i].wall_us};
}

int read_profile(struct reader *reader, const struct filter *filter, struct profile *profile)
{
	CLEANUP(weights_clear) struct weights weights = {0};
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, profile);
	for (scan_start_totals(&scan, &read, ROLLUP_PROFILE); scan_next(&scan);) {
		weights_merge_encoded(&weights, &scan.row.data);
		database_check_decoder(read.database, &scan.row.data);
		if (weights.count > SUMMED_STACKS_MAX)
			weights_trim(&weights, SUMMED_STACKS_MAX / 2);
	}
	fill_profile(&read, &weights, profile);
	profile->request_count = count_requests(&read);
	return read_end(&read);
}
