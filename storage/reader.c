/* What all kinds of store have in common when they are read. */
#include <errno.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/reader_backend.h"
#include "storage/rollup.h"

/* The year 10000. Ranges are cut to end there, so that no arithmetic on them overflows. */
#define UNIX_S_MAX INT64_C(253402300800)

void reader_free(struct reader *reader)
{
	if (reader)
		reader->operations->free(reader);
}

const char *reader_error(const struct reader *reader)
{
	return reader->error;
}

int reader_fail(struct reader *reader, int error, const char *words)
{
	snprintf(reader->error, sizeof(reader->error), "%s", words);
	return error;
}

static int64_t clamp(int64_t value, int64_t min, int64_t max)
{
	if (value < min)
		return min;
	return value > max ? max : value;
}

static struct filter completed(const struct filter *filter, size_t limit_max)
{
	const int64_t end_unix_us = UNIX_S_MAX * US_PER_S;
	struct filter whole = *filter;

	whole.from_unix_us = clamp(filter->from_unix_us, 0, end_unix_us);
	whole.to_unix_us = filter->to_unix_us ? clamp(filter->to_unix_us, 0, end_unix_us) : end_unix_us;
	if (whole.limit == 0 || whole.limit > limit_max)
		whole.limit = limit_max;
	return whole;
}

/* Has the store fill a new result, and hands that out unless it failed. */
#define READ(operation, limit_max, ...) \
	({ \
		struct filter whole = completed(filter, limit_max); \
		CLEANUP(result_freep) __typeof__(*ret) result = result_new(sizeof(**ret)); \
		int error_ = reader->operations->operation(reader, &whole, ##__VA_ARGS__, result); \
		if (error_ == 0) \
			*ret = TAKE(result); \
		error_; \
	})

int reader_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list **ret)
{
	return READ(endpoints, READ_ROWS_MAX);
}

int reader_queries(struct reader *reader, const struct filter *filter, struct query_list **ret)
{
	return READ(queries, READ_ROWS_MAX);
}

int reader_requests(struct reader *reader, const struct filter *filter, const struct request_filter *which,
                    struct request_list **ret)
{
	return READ(requests, READ_ROWS_MAX, which);
}

int reader_request(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret)
{
	return reader->operations->request(reader, id, deadline_ns, ret);
}

static int compare_weights(const void *left, const void *right)
{
	const struct stack_weight *a = left;
	const struct stack_weight *b = right;

	if (!a->stack || !b->stack)
		return !a->stack - !b->stack;
	return compare_descending(stack_heaviness(a->cpu_samples, a->wall_us),
	                          stack_heaviness(b->cpu_samples, b->wall_us));
}

static void release_stack(void *stack)
{
	stack_unref(stack);
}

static void finish_profile(struct profile *profile)
{
	if (profile->count == 0)
		return;
	qsort(profile->rows, profile->count, sizeof(*profile->rows), compare_weights);
	for (size_t i = 0; i < profile->count; i++) {
		profile->cpu_samples += profile->rows[i].cpu_samples;
		profile->wall_us += profile->rows[i].wall_us;
	}

	struct stack_weight *last = &profile->rows[profile->count - 1];

	if (!last->stack) {
		CLEANUP(text_unrefp) struct text *name = text_from(FRAME_OTHER);

		last->stack = stack_new(&(struct frame){.function = name}, 1);
		result_own(profile, last->stack, release_stack);
		profile->truncated = true;
	}
}

int reader_profile(struct reader *reader, const struct filter *filter, struct profile **ret)
{
	int error = READ(profile, PROFILE_STACKS_MAX);

	if (error == 0)
		finish_profile(*ret);
	return error;
}

int reader_request_profile(struct reader *reader, uint64_t id, int64_t deadline_ns, struct profile **ret)
{
	struct request *request;
	int error = reader_request(reader, id, deadline_ns, &request);

	if (error < 0)
		return error;

	struct profile *profile = result_new(sizeof(*profile));

	result_own_request(profile, request);
	profile->rows = result_array(profile, request->profile_count, sizeof(*profile->rows));
	for (size_t i = 0; i < request->profile_count; i++) {
		if (request->profile[i].stack)
			profile->rows[profile->count++] = request->profile[i];
	}
	profile->request_count = 1;
	finish_profile(profile);
	*ret = profile;
	return 0;
}

static int64_t round_up(int64_t value, int64_t unit)
{
	return period_start(value + unit - 1, unit);
}

int64_t reader_choose_step_s(const struct filter *filter, int64_t asked_s, int64_t rollup_s)
{
	int64_t from_s = filter->from_unix_us / US_PER_S;
	int64_t last_s = (filter->to_unix_us - 1) / US_PER_S;
	int64_t least_s = (last_s - from_s) / READ_STEPS_MAX + 1;
	int64_t step_s = round_up(clamp(asked_s, least_s, UNIX_S_MAX), rollup_s);

	while (last_s / step_s - from_s / step_s >= READ_STEPS_MAX)
		step_s += rollup_s;
	return step_s;
}

static void release_points(void *object)
{
	struct timeseries *series = object;

	for (size_t i = 0; i < series->count; i++)
		histogram_clear(&series->points[i].totals.latency);
}

void timeseries_start(struct timeseries *series, const struct filter *filter, int64_t step_s)
{
	int64_t first_s = period_start(filter->from_unix_us / US_PER_S, step_s);

	series->step_s = step_s;
	series->count = ((filter->to_unix_us - 1) / US_PER_S - first_s) / step_s + 1;
	series->points = result_array(series, series->count, sizeof(*series->points));
	for (size_t i = 0; i < series->count; i++)
		series->points[i].start_unix_s = first_s + (int64_t)i * step_s;
	result_own(series, series, release_points);
}

static int check_range(struct reader *reader, const struct filter *filter)
{
	if (filter->from_unix_us == 0 || filter->to_unix_us <= filter->from_unix_us)
		return reader_fail(reader, -EINVAL, "a read over time needs a start and a later end");
	return 0;
}

int reader_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                      struct timeseries **ret)
{
	int error = check_range(reader, filter);

	return error < 0 ? error : READ(timeseries, READ_ROWS_MAX, step_s);
}

int reader_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list **ret)
{
	int error = check_range(reader, filter);

	return error < 0 ? error : READ(pools, READ_ROWS_MAX, step_s);
}

int reader_failures(struct reader *reader, const struct filter *filter, struct failure_list **ret)
{
	return READ(failures, READ_ROWS_MAX);
}

struct finding_row finding_row_of(const struct subject *subject, const struct measures *measures)
{
	return (struct finding_row){
		.kind = text_chars_or_empty(subject->label),
		.query_id = query_id(subject->system, subject->statement),
		.system = text_chars_or_empty(subject->system),
		.text = text_chars_or_empty(subject->statement),
		.place = subject->place,
		.request_count = measures->totals.count,
		.repeats = measures->repeats,
		.total_us = measures->totals.total_us,
	};
}

int reader_findings(struct reader *reader, const struct filter *filter, struct finding_list **ret)
{
	return READ(findings, READ_ROWS_MAX);
}

int reader_losses(struct reader *reader, const struct filter *filter, struct loss_list **ret)
{
	return READ(losses, READ_ROWS_MAX);
}

int reader_services(struct reader *reader, const struct filter *filter, struct service_list **ret)
{
	return READ(services, READ_ROWS_MAX);
}

int reader_nodes(struct reader *reader, const struct filter *filter, struct node_list **ret)
{
	if (reader->operations->nodes)
		return READ(nodes, READ_ROWS_MAX);
	*ret = result_new(sizeof(**ret));
	return 0;
}

int reader_usage(struct reader *reader, int64_t deadline_ns, struct store_usage *ret)
{
	*ret = (struct store_usage){0};
	return reader->operations->usage(reader, deadline_ns, ret);
}
