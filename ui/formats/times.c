#include "ui/formats/times.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/units.h"

#define DIGITS "0123456789"
/* The end of the year 9999. Unix milliseconds lie beyond it, and are refused rather than misread. */
#define UNIX_S_MAX INT64_C(253402300799)

/* Reads ".123" if it is there. Digits past the sixth are dropped. */
static int64_t take_fraction_us(const char **cursor)
{
	const char *text = *cursor;
	int64_t fraction_us = 0;

	if (text[0] != '.' || !isdigit((unsigned char)text[1]))
		return 0;
	text++;
	for (int64_t place_us = US_PER_S / 10; isdigit((unsigned char)*text); place_us /= 10)
		fraction_us += (*text++ - '0') * place_us;
	*cursor = text;
	return fraction_us;
}

static int parse_unix(const char *text, int64_t *ret_unix_us)
{
	const char *rest = text + strspn(text, DIGITS);
	int64_t seconds = strtoll(text, NULL, 10);

	if (rest == text || seconds > UNIX_S_MAX)
		return -EINVAL;
	*ret_unix_us = seconds * US_PER_S + take_fraction_us(&rest);
	return *rest ? -EINVAL : 0;
}

static int parse_rfc3339(const char *text, int64_t *ret_unix_us)
{
	struct tm fields = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &fields);
	int day = fields.tm_mday;
	struct tm zone = {0};
	int64_t fraction_us;
	char zone_text[sizeof("+01:00")];

	if (!rest || toupper((unsigned char)*rest) != 'T')
		return -EINVAL;
	rest = strptime(rest + 1, "%H:%M:%S", &fields);
	if (!rest)
		return -EINVAL;
	fraction_us = take_fraction_us(&rest);
	if (snprintf(zone_text, sizeof(zone_text), "%s", rest) >= (int)sizeof(zone_text))
		return -EINVAL;
	/* A plus that was not escaped in the URL arrives as a space. */
	zone_text[0] = zone_text[0] == ' ' ? '+' : toupper((unsigned char)zone_text[0]);
	rest = strptime(zone_text, "%z", &zone);
	if (!rest || *rest)
		return -EINVAL;
	*ret_unix_us = (timegm(&fields) - zone.tm_gmtoff) * US_PER_S + fraction_us;
	/* timegm() turns February 30 into a day of March. */
	return fields.tm_mday == day && *ret_unix_us / US_PER_S <= UNIX_S_MAX ? 0 : -EINVAL;
}

int time_parse(const char *text, int64_t now_unix_us, int64_t *ret_unix_us)
{
	int64_t before_ns = 0;

	if (text[0] == '-' || strcmp(text, "now") == 0) {
		if (text[0] == '-' && units_parse_duration_ns(text + 1, &before_ns) < 0)
			return -EINVAL;
		*ret_unix_us = now_unix_us - before_ns / NS_PER_US;
		return 0;
	}
	return strchr(text, ':') ? parse_rfc3339(text, ret_unix_us) : parse_unix(text, ret_unix_us);
}

void time_format(int64_t unix_us, char out[static TIME_TEXT_SIZE])
{
	time_t seconds = unix_us / US_PER_S;
	int fraction_us = unix_us % US_PER_S;
	struct tm fields;
	size_t length = strftime(out, TIME_TEXT_SIZE, "%FT%T", gmtime_r(&seconds, &fields));

	if (fraction_us > 0)
		snprintf(out + length, TIME_TEXT_SIZE - length, ".%06dZ", fraction_us);
	else
		snprintf(out + length, TIME_TEXT_SIZE - length, "Z");
}
