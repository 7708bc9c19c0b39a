#include "storage/clickhouse/sums.h"

#include "common/memory.h"

#define SUM(member) offsetof(struct measures, member), false
#define HIGHEST(member) offsetof(struct measures, member), true

static const struct figure request_figures[] = {{"count", SUM(totals.count)},
                                                {"total_us", SUM(totals.total_us)},
                                                {"errors", SUM(totals.errors)},
                                                {"timed_count", SUM(totals.timed_count)},
                                                {"memory_peak_bytes", HIGHEST(totals.memory_peak_bytes)},
                                                {"last_unix_us", HIGHEST(last_unix_us)},
#define X(name) {#name "_us", SUM(totals.time_us[TIME_##name])},
                                                TIME_KINDS(X)
#undef X
};
static const struct figure query_figures[] = {{"count", SUM(totals.count)},
                                              {"total_us", SUM(totals.total_us)}};
static const struct figure failure_figures[] = {{"count", SUM(totals.count)},
                                                {"last_unix_us", HIGHEST(last_unix_us)}};
static const struct figure finding_figures[] = {
	{"count", SUM(totals.count)}, {"total_us", SUM(totals.total_us)}, {"repeats", SUM(repeats)}};
static const struct figure pool_figures[] = {
	{"busy_readings", SUM(busy.readings)},
	{"busy_sum", SUM(busy.sum)},
	{"busy_max", HIGHEST(busy.max)},
	{"idle_readings", SUM(idle.readings)},
	{"idle_sum", SUM(idle.sum)},
	{"idle_max", HIGHEST(idle.max)},
	{"queued_readings", SUM(queued.readings)},
	{"queued_sum", SUM(queued.sum)},
	{"queued_max", HIGHEST(queued.max)},
	{"last_unix_us", HIGHEST(last_unix_us)},
};
static const struct figure loss_figures[] = {{"count", SUM(totals.count)}};
static const struct figure stack_figures[] = {{"cpu_samples", SUM(totals.count)},
                                              {"wall_us", SUM(totals.total_us)}};

_Static_assert(sizeof(struct measures) == 30 * sizeof(int64_t),
               "a new measure needs a column, to be shipped");

#define MINUTES (1 << TIER_MINUTE | 1 << TIER_LONE_HOUR)
#define HOURS (MINUTES | 1 << TIER_HOUR)
#define ALL_TIERS (HOURS | 1 << TIER_10_MINUTES | 1 << TIER_6_HOURS)
#define FIGURES(list) list, ARRAY_LENGTH(list)

/* Each further tier and scope makes reads quicker, and costs a row for each row that is sent. */
static const struct sums_table tables[ROLLUP_KIND_COUNT] = {
	[ROLLUP_REQUESTS] = {"request_sums",
                             {ALL_TIERS, ALL_TIERS, HOURS, HOURS},
                             FIGURES(request_figures),
                             true},
	[ROLLUP_QUERY] = {"query_sums", {HOURS, HOURS, 0, MINUTES}, FIGURES(query_figures), true},
	[ROLLUP_FAILURE] = {"failure_sums", {0, HOURS, 0, HOURS}, FIGURES(failure_figures)},
	[ROLLUP_FINDING] = {"finding_sums", {0, HOURS, 0, HOURS}, FIGURES(finding_figures)},
	[ROLLUP_POOL] = {"pool_sums", {HOURS, 0, 0, HOURS}, FIGURES(pool_figures)},
	[ROLLUP_LOSS] = {"loss_sums", {HOURS, 0, 0, HOURS}, FIGURES(loss_figures)},
	[ROLLUP_PROFILE] = {"stack_sums", {0, HOURS, 0, MINUTES}, FIGURES(stack_figures)},
};

const struct sums_table *sums_table(enum rollup_kind kind)
{
	return &tables[kind];
}

int64_t tier_length_s(enum tier tier)
{
	static const int lengths_s[TIER_COUNT] = {MINUTE_S, 10 * MINUTE_S, HOUR_S, 6 * HOUR_S, HOUR_S};

	return lengths_s[tier];
}

struct labels labels_of(const struct series *series)
{
	return (struct labels){text_id(series->service), text_id(series->version), text_id(series->namespace),
	                       text_id(series->pod), text_id(series->endpoint)};
}

void labels_put(struct encoder *rows, const struct labels *labels)
{
	put_number(rows, labels->service);
	put_number(rows, labels->version);
	put_number(rows, labels->namespace);
	put_number(rows, labels->pod);
	put_number(rows, labels->endpoint);
}

struct labels labels_take(struct decoder *rows)
{
	struct labels labels;

	labels.service = take_number(rows);
	labels.version = take_number(rows);
	labels.namespace = take_number(rows);
	labels.pod = take_number(rows);
	labels.endpoint = take_number(rows);
	return labels;
}

void sums_add_columns(struct sql *sql, const struct sums_table *table)
{
	for (size_t i = 0; i < table->figure_count; i++)
		sql_add(sql, ", %s", table->figures[i].column);
	if (table->has_histogram)
		sql_add(sql, ", min_us, max_us, `latencyMap.bucket`, `latencyMap.count`");
}

void sums_add_aggregates(struct sql *sql, const struct sums_table *table, bool with_histogram)
{
	for (size_t i = 0; i < table->figure_count; i++)
		sql_add(sql, ", %s(%s)", table->figures[i].is_highest ? "maxMerge" : "sum",
		        table->figures[i].column);
	if (with_histogram && table->has_histogram)
		sql_add(sql, ", minMerge(min_us), maxMerge(max_us), sumMap(`latencyMap.bucket`, "
		             "`latencyMap.count`)");
}

static void put_histogram(struct encoder *rows, const struct histogram *histogram)
{
	struct histogram_bucket bucket;
	size_t count = 0;

	put_extreme(rows, histogram->count > 0, histogram->min_us);
	put_extreme(rows, histogram->count > 0, histogram->max_us);
	for (size_t cursor = 0; histogram_next(histogram, &cursor, &bucket);)
		count++;
	encode_number(rows, count);
	for (size_t cursor = 0; histogram_next(histogram, &cursor, &bucket);)
		put_sized(rows, bucket.number, sizeof(uint16_t));
	encode_number(rows, count);
	for (size_t cursor = 0; histogram_next(histogram, &cursor, &bucket);)
		put_number(rows, bucket.count);
}

void sums_put_measures(struct encoder *rows, const struct sums_table *table, const struct measures *measures)
{
	for (size_t i = 0; i < table->figure_count; i++) {
		int64_t value = *figure_in(measures, &table->figures[i]);

		if (table->figures[i].is_highest)
			put_extreme(rows, true, value);
		else
			put_number(rows, value);
	}
	if (table->has_histogram)
		put_histogram(rows, &measures->totals.latency);
}

static void take_histogram(struct decoder *rows, struct histogram *histogram)
{
	int64_t min_us = (int64_t)take_number(rows);
	int64_t max_us = (int64_t)take_number(rows);
	struct decoder numbers = take_array(rows, sizeof(uint16_t));
	struct decoder counts = take_array(rows, sizeof(int64_t));

	while (numbers.left > 0 && !rows->failed) {
		uint32_t number = take_sized(&numbers, sizeof(uint16_t));
		int64_t count = (int64_t)take_number(&counts);

		if (counts.failed || !histogram_add_bucket(histogram, number, count, min_us, max_us))
			decoder_fail(rows);
	}
}

void sums_take_measures(struct decoder *rows, const struct sums_table *table, bool with_histogram,
                        struct measures *measures)
{
	for (size_t i = 0; i < table->figure_count; i++)
		*figure_in(measures, &table->figures[i]) = (int64_t)take_number(rows);
	if (with_histogram && table->has_histogram)
		take_histogram(rows, &measures->totals.latency);
}
