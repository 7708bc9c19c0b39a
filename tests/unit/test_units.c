#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/units.h"

#define MIB (INT64_C(1) << 20)

/* A negative `expected` is the error. */
struct reading {
	const char *text;
	int64_t expected;
};

static void assert_readings(int (*parse)(const char *, int64_t *), const struct reading *readings,
                            size_t count)
{
	for (const struct reading *reading = readings; reading < readings + count; reading++) {
		int64_t value = -1;
		int error = parse(reading->text, &value);

		if ((error ? error : value) != reading->expected)
			fail_msg("\"%s\" gives %lld, with the error %d", reading->text, (long long)value,
			         error);
	}
}

static void durations_are_read_as_people_type_them(void **state)
{
	static const struct reading readings[] = {
		{"90s", 90 * NS_PER_S},
		{"1h30m", 5400 * NS_PER_S},
		{" 1 hour 30 min\n", 5400 * NS_PER_S},
		{"1.5 Hours", 5400 * NS_PER_S},
		{"7D", 604800 * NS_PER_S},
		{"1w", 604800 * NS_PER_S},
		{"20ms", 20 * NS_PER_MS},
		{"0.1s", 100 * NS_PER_MS},
		{".5s", 500 * NS_PER_MS},
		{"250us", 250 * NS_PER_US},
		{"250µs", 250 * NS_PER_US},
		{"0", 0},
		{"", -EINVAL},
		{"90", -EINVAL},
		{"1h30", -EINVAL},
		{"s", -EINVAL},
		{".s", -EINVAL},
		{"-5s", -EINVAL},
		{"1,5h", -EINVAL},
		{"1e3s", -EINVAL},
		{"3 months", -EINVAL},
		{"0.5.5s", -EINVAL},
		{"0.0.5s", -EINVAL},
		{"0 500ms", -EINVAL},
		{"99999999999999999999d", -ERANGE},
	};

	(void)state;
	assert_readings(units_parse_duration_ns, readings, ARRAY_LENGTH(readings));
}

static void sizes_are_read_as_people_type_them(void **state)
{
	static const struct reading readings[] = {
		{"512M", 512 * MIB},
		{"512Mi", 512 * MIB},
		{"1GiB", 1024 * MIB},
		{"2g", 2048 * MIB},
		{" 1.5 GB\r\n", 1536 * MIB},
		{".5G", 512 * MIB},
		{"4096", 4096},
		{"", -EINVAL},
		{"G", -EINVAL},
		{"-1G", -EINVAL},
		{"1,5G", -EINVAL},
		{"1 000 M", -EINVAL},
		{"1G512M", -EINVAL},
		{"1X", -EINVAL},
		{"9999999T", -ERANGE},
	};

	(void)state;
	assert_readings(units_parse_size_bytes, readings, ARRAY_LENGTH(readings));
}

static int parse_from_1_to_1000(const char *text, int64_t *ret)
{
	return units_parse_integer(text, 1, 1000, ret);
}

static void integers_are_decimal_and_in_range(void **state)
{
	static const struct reading readings[] = {
		{"1", 1},
		{" 1000\n", 1000},
		{"010", 10},
		{"", -EINVAL},
		{"-1", -EINVAL},
		{"0x10", -EINVAL},
		{"9.5", -EINVAL},
		{"1 2", -EINVAL},
		{"0", -ERANGE},
		{"1001", -ERANGE},
		{"18446744073709551617", -ERANGE},
	};

	(void)state;
	assert_readings(parse_from_1_to_1000, readings, ARRAY_LENGTH(readings));
}

static void percentages_need_no_sign(void **state)
{
	static const struct reading readings[] = {
		{"2", 20000},      {" 0.5 %", 5000}, {".25%", 2500},   {"0", 0},
		{"100%", 1000000}, {"", -EINVAL},    {"%", -EINVAL},   {"-1", -EINVAL},
		{"0,5", -EINVAL},  {"2%%", -EINVAL}, {"101", -ERANGE}, {"0.00001", -ERANGE},
	};

	(void)state;
	assert_readings(units_parse_percent_ppm, readings, ARRAY_LENGTH(readings));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_people_type_them),
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(percentages_need_no_sign),
		cmocka_unit_test(integers_are_decimal_and_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
