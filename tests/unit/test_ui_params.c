#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/clock.h"
#include "common/memory.h"
#include "ui/api/params.h"
#include "ui/formats/times.h"

#define NOW_US (INT64_C(1800000000) * US_PER_S) /* 2027-01-15T08:00:00Z */

/* A call with up to two parameters. */
struct fixture {
	struct http_field fields[2];
	struct http_request request;
	struct http_reply reply;
	struct call call;
};

static void fixture_clear(struct fixture *fixture)
{
	http_reply_clear(&fixture->reply);
}

static struct call *prepare(struct fixture *fixture)
{
	size_t count = (fixture->fields[0].name != NULL) + (fixture->fields[1].name != NULL);

	fixture->request.parameters = (struct http_fields){fixture->fields, count};
	fixture->call =
		(struct call){.request = &fixture->request, .reply = &fixture->reply, .now_unix_us = NOW_US};
	return &fixture->call;
}

static void assert_refused(const struct fixture *fixture, const char *name)
{
	json_auto_t *body = json_loadb(fixture->reply.body, fixture->reply.body_bytes, 0, NULL);
	CLEANUP(freep) char *quoted = memory_printf("\"%s\"", name);

	assert_int_equal(fixture->reply.status, HTTP_BAD_REQUEST);
	assert_non_null(strstr(json_string_value(json_object_get(body, "error")), quoted));
}

static void times_are_read_in_every_form(void **state)
{
	static const struct {
		const char *text;
		int64_t from_now_us;
	} cases[] = {
		{"now", 0},
		{"-15m", -900 * US_PER_S},
		{"-1h30m", -5400 * US_PER_S},
		{"1800000001", US_PER_S},
		{"1800000000.25", 250000},
		{"2027-01-15T08:00:00Z", 0},
		{"2027-01-15t08:00:00z", 0},
		{"2027-01-15T08:00:00.123456789Z", 123456},
		{"2027-01-15T09:30:00+01:30", 0},
		{"2027-01-15T09:30:00 01:30", 0},
		{"2027-01-15T03:00:00-05:00", 0},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		int64_t unix_us = 0;

		assert_int_equal(time_parse(cases[i].text, NOW_US, &unix_us), 0);
		assert_int_equal(unix_us - NOW_US, cases[i].from_now_us);
	}
}

static void other_text_is_no_time(void **state)
{
	static const char *const texts[] = {
		"",
		"-",
		"-15",
		"15m",
		"yesterday",
		"1800000000.",
		"1800000000000",
		"99999999999999999999999",
		"2027-01-15",
		"2027-01-15T08:00:00",
		"2027-02-30T08:00:00Z",
		"2027-01-15T25:00:00Z",
		"2027-01-15T08:00:00Zx",
		"2027-01-15T08:00:00+01:00:00",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		int64_t unix_us;

		if (time_parse(texts[i], NOW_US, &unix_us) == 0)
			fail_msg("\"%s\" was read as a time", texts[i]);
	}
}

static void times_are_written_in_utc(void **state)
{
	char text[TIME_TEXT_SIZE];

	(void)state;
	time_format(NOW_US, text);
	assert_string_equal(text, "2027-01-15T08:00:00Z");
	time_format(NOW_US + 1200, text);
	assert_string_equal(text, "2027-01-15T08:00:00.001200Z");
}

static void the_range_is_the_15_minutes_before_its_end(void **state)
{
	CLEANUP(fixture_clear) struct fixture plain = {0};
	CLEANUP(fixture_clear) struct fixture ended = {.fields = {{"to", "-1h"}, {"from", ""}}};

	(void)state;
	assert_int_equal(params_read_filter(prepare(&plain)), 0);
	assert_int_equal(plain.call.filter.from_unix_us, NOW_US - 900 * US_PER_S);
	assert_int_equal(plain.call.filter.to_unix_us, NOW_US);
	assert_int_equal(params_read_filter(prepare(&ended)), 0);
	assert_int_equal(ended.call.filter.from_unix_us, NOW_US - 4500 * US_PER_S);
}

static void a_query_id_keeps_all_its_bits(void **state)
{
	CLEANUP(fixture_clear) struct fixture fixture = {.fields = {{"query", "fedcba9876543210"}}};

	(void)state;
	assert_int_equal(params_read_filter(prepare(&fixture)), 0);
	assert_int_equal(fixture.call.filter.query_id, UINT64_C(0xfedcba9876543210));
}

static void a_bad_parameter_is_named(void **state)
{
	static const struct http_field cases[] = {
		{"from", "soon"},
		{"from", "1900000000"},
		{"from", "\xff\x1b[31m"},
		{"to", "0"},
		{"to", "12:00"},
		{"limit", "0"},
		{"limit", "-1"},
		{"limit", "1e3"},
		{"limit", "99999999999999999999"},
		{"query", "SELECT"},
		{"query", "0000000000000000"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(fixture_clear) struct fixture fixture = {.fields = {cases[i]}};

		assert_true(params_read_filter(prepare(&fixture)) < 0);
		assert_refused(&fixture, cases[i].name);
	}
}

static void a_step_is_seconds_or_a_duration(void **state)
{
	CLEANUP(fixture_clear) struct fixture good = {.fields = {{"plain", "90"}, {"unit", "5m"}}};
	CLEANUP(fixture_clear) struct fixture bad = {.fields = {{"step", "10ms"}}};
	int64_t seconds = 0;

	(void)state;
	assert_int_equal(param_seconds(prepare(&good), "plain", &seconds), 0);
	assert_int_equal(seconds, 90);
	assert_int_equal(param_seconds(prepare(&good), "unit", &seconds), 0);
	assert_int_equal(seconds, 300);
	assert_true(param_seconds(prepare(&bad), "step", &seconds) < 0);
	assert_refused(&bad, "step");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_read_in_every_form),
		cmocka_unit_test(other_text_is_no_time),
		cmocka_unit_test(times_are_written_in_utc),
		cmocka_unit_test(the_range_is_the_15_minutes_before_its_end),
		cmocka_unit_test(a_query_id_keeps_all_its_bits),
		cmocka_unit_test(a_bad_parameter_is_named),
		cmocka_unit_test(a_step_is_seconds_or_a_duration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
