/* Data goes when it is truly old, whatever the wall clock does meanwhile. */
#include "tests/unit/store_fixture.h"

#define YEAR_US (365 * DAY_US)

static int64_t wall_us;
static int64_t uptime_us;

/* Lets hours pass, with maintenance in each. */
static void live(struct fixture *fixture, int hours)
{
	for (int hour = 0; hour <= hours; hour++) {
		wall_us += hour ? HOUR_US : 0;
		uptime_us += hour ? HOUR_US : 0;
		assert_int_equal(store_watch_clock(fixture_store(fixture), wall_us, uptime_us * NS_PER_US),
		                 0);
		fixture_maintain(fixture, wall_us, 2);
	}
}

static void count_one(struct fixture *fixture)
{
	fixture_keep(fixture, fixture_request(fixture, fixture_series("shop", NULL, "GET /"), wall_us, 10));
	fixture_write(fixture);
}

static void begin(struct fixture *fixture)
{
	wall_us = EPOCH_US;
	uptime_us = 0;
	live(fixture, 0);
	count_one(fixture);
}

static int64_t count(struct fixture *fixture)
{
	return fixture_request_count(fixture_reader(fixture));
}

static int64_t finest_step_s(struct fixture *fixture, int64_t from_unix_us)
{
	struct filter range = {.from_unix_us = from_unix_us, .to_unix_us = from_unix_us + HOUR_US};

	READ(timeseries, series, reader_timeseries, &range, 60);
	return series->step_s;
}

static void a_step_that_stands_leaves_old_and_new_data_their_time(void **state)
{
	struct fixture *fixture = *state;

	begin(fixture);
	wall_us += YEAR_US;
	live(fixture, 5);
	assert_int_equal(finest_step_s(fixture, EPOCH_US), 60);
	count_one(fixture);

	int64_t second_us = wall_us;

	live(fixture, 8);
	assert_int_equal(finest_step_s(fixture, EPOCH_US), 3600);
	assert_int_equal(finest_step_s(fixture, second_us), 3600);
	live(fixture, 7 * 24 - 14);
	assert_int_equal(count(fixture), 2);
	live(fixture, 3);
	assert_int_equal(count(fixture), 1);
	live(fixture, 5);
	assert_int_equal(count(fixture), 0);
}

static void steps_that_are_taken_back_expire_nothing(void **state)
{
	struct fixture *fixture = *state;

	begin(fixture);
	for (int64_t step_us = -YEAR_US; step_us <= YEAR_US; step_us += 2 * YEAR_US) {
		wall_us += step_us;
		live(fixture, 48);
		wall_us -= step_us;
		live(fixture, 24);
	}
	assert_int_equal(count(fixture), 1);
	live(fixture, 26);
	assert_int_equal(count(fixture), 0);
}

static void a_later_step_does_not_ride_on_an_earlier_one(void **state)
{
	struct fixture *fixture = *state;

	begin(fixture);
	wall_us += HOUR_US;
	live(fixture, 6 * 24);
	count_one(fixture);
	wall_us += YEAR_US;
	live(fixture, 3 * 24);
	assert_int_equal(count(fixture), 1);
}

static void doubt_outlasts_reboots_and_still_ends(void **state)
{
	struct fixture *fixture = *state;

	begin(fixture);
	fixture_close(fixture);
	wall_us += YEAR_US;
	live(fixture, 0);
	count_one(fixture);
	for (int day = 1; day <= 8; day++) {
		fixture_close(fixture);
		uptime_us = 0;
		live(fixture, 23);
		assert_int_equal(count(fixture), day < 8 ? 2 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(a_step_that_stands_leaves_old_and_new_data_their_time),
		STORE_TEST(steps_that_are_taken_back_expire_nothing),
		STORE_TEST(a_later_step_does_not_ride_on_an_earlier_one),
		STORE_TEST(doubt_outlasts_reboots_and_still_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
