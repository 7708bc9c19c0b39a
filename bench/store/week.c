/*
 * A week of traffic, through the store's own interface.
 *
 * Second by second that would take an hour. So only the last minute comes that way, and the hour before it by
 * the minute. Earlier hours come whole, which leaves the same rows behind. They share one hour's counts, and
 * have only as much of a profile as it takes to fill the rows that pages read.
 */
#include <inttypes.h>

#include "bench/store/parts.h"
#include "bench/store/traffic.h"
#include "common/clock.h"
#include "common/memory.h"
#include "storage/rollup.h"

/* They have about 60,000 different stacks, three times what a page shows. */
#define MODEL_SAMPLES 160000
/* In the days that are read whole. */
#define PROFILE_EVERY_S (INT64_C(8) * HOUR_S)

struct week {
	struct store *store;
	struct traffic *traffic;
	int64_t now_unix_s;
	int error;
};

static void write_batch(struct week *week, const struct batch *batch)
{
	if (!week->error)
		week->error = write_and_maintain(week->store, batch, week->now_unix_s * US_PER_S);
}

static void write_hours(struct week *week, int64_t until_s)
{
	struct batch *counts = batch_new();
	int64_t first_day_end_s = period_start(week->now_unix_s, DAY_S) + DAY_S;

	for (int second = 0; second < HOUR_S; second++)
		traffic_count_second(week->traffic, counts, week->now_unix_s * US_PER_S);
	for (; week->now_unix_s < until_s; week->now_unix_s += HOUR_S) {
		struct batch *profiles = batch_new();

		traffic_move(counts, week->now_unix_s);
		write_batch(week, counts);
		if (week->now_unix_s < first_day_end_s || week->now_unix_s >= period_start(until_s, DAY_S) ||
		    week->now_unix_s % PROFILE_EVERY_S == 0)
			traffic_sample_hour(week->traffic, profiles, week->now_unix_s * US_PER_S);
		write_batch(week, profiles);
		batch_free(profiles);
	}
	batch_free(counts);
}

static void write_seconds(struct week *week, int64_t until_s, int64_t seconds_each)
{
	for (; week->now_unix_s < until_s; week->now_unix_s += seconds_each) {
		struct batch *batch = batch_new();

		for (int64_t second = 0; second < seconds_each; second++)
			traffic_add_second(week->traffic, batch, (week->now_unix_s + second) * US_PER_S);
		write_batch(week, batch);
		batch_free(batch);
	}
}

int fill_week(const char *path, const char *recording_path, int endpoint_count, int64_t end_unix_s)
{
	CLEANUP(recording_clear) struct recording recording = {0};
	int64_t start_s = period_start(end_unix_s - BENCH_LIMITS.retention_s, HOUR_S);
	struct week week = {.now_unix_s = start_s};
	int error = recording_load(recording_path, MODEL_SAMPLES, &recording);

	if (!error)
		error = store_open_writer(path, &BENCH_LIMITS, &week.store);
	if (error)
		return error;
	week.traffic = traffic_new(&recording, "wordpress", endpoint_count);
	write_hours(&week, period_start(end_unix_s - HOUR_S, HOUR_S));
	write_seconds(&week, period_start(end_unix_s - 1, MINUTE_S), MINUTE_S);
	write_seconds(&week, end_unix_s, 1);
	traffic_free(week.traffic);
	store_free(week.store);
	printf("{\"requests\": %" PRId64 "}\n", (end_unix_s - start_s) * TRAFFIC_REQUESTS_PER_SECOND);
	return week.error;
}
