/* A value as a user types it: a duration, a size, a number, a time or an address. */
#include <errno.h>
#include <inttypes.h>

#include "cli/listen.h"
#include "common/clock.h"
#include "common/units.h"
#include "tests/fuzz/target.h"
#include "ui/formats/times.h"

#define NOW_US (INT64_C(1800000000) * US_PER_S)
#define UNTOUCHED (-1)

const int target_mutations = 10000;

void target_add_seeds(void)
{
	SEED_TEXTS("1h30m", " 1.5 hours ", ".5s", "20µs", "0", "512M", "1.5 GiB", "9223372036854775807",
	           "now", "-15m", "1800000000.25", "2027-01-15T09:30:00.123+01:30", "9999-12-31t23:59:59z",
	           "[::1]:9974", "localhost:80", ":9974");
}

/* What follows a value is refused rather than ignored, and a refusal yields no value. */
static void check_amount(int (*parse)(const char *, int64_t *), const char *text)
{
	CLEANUP(freep) char *longer = memory_printf("%s!", text);
	int64_t value = UNTOUCHED;
	int error = parse(text, &value);

	REQUIRE(error ? value == UNTOUCHED && (error == -EINVAL || error == -ERANGE) : value >= 0);
	REQUIRE(parse(longer, &value) < 0);
}

static int parse_port(const char *text, int64_t *ret)
{
	int error = units_parse_integer(text, 1, UINT16_MAX, ret);

	REQUIRE(error || (*ret >= 1 && *ret <= UINT16_MAX && *ret == strtoll(text, NULL, 10)));
	return error;
}

/* What the API writes of a time, it reads as the same time. It writes none from before 1970. */
static void check_time(const char *text)
{
	char written[TIME_TEXT_SIZE];
	int64_t unix_us;
	int64_t again_us;

	if (time_parse(text, NOW_US, &unix_us) < 0 || unix_us < 0)
		return;
	time_format(unix_us, written);
	REQUIRE(time_parse(written, NOW_US, &again_us) == 0 && again_us == unix_us);
}

void target_run(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = input_as_string(data, size);
	struct listen_address address;

	check_amount(units_parse_duration_ns, text);
	check_amount(units_parse_size_bytes, text);
	check_amount(parse_port, text);
	check_time(text);
	if (listen_address_parse(text, &address) == 0)
		REQUIRE(address.any.sa_family == (text[0] == '[' ? AF_INET6 : AF_INET));
}
