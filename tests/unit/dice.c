#include "tests/unit/dice.h"

#include <xxhash.h>

#include "common/log.h"
#include "common/units.h"

size_t dice_below(struct dice *dice, size_t count)
{
	dice->state = XXH3_64bits(&dice->state, sizeof(dice->state));
	return dice->state % count;
}

bool dice_one_in(struct dice *dice, size_t count)
{
	return dice_below(dice, count) == 0;
}

static uint64_t setting(const char *name, int64_t usual)
{
	const char *text = getenv(name);
	int64_t value = usual;

	if (text && *text && units_parse_integer(text, 1, INT64_MAX, &value) < 0) {
		log_error("%s must be a whole number from 1 on, not \"%s\"", name, text);
		exit(EXIT_FAILURE);
	}
	return value;
}

struct seed_range seed_range(uint64_t usual)
{
	uint64_t first = setting("SEED", 1);

	return (struct seed_range){first, first + setting("ROUNDS", (int64_t)usual)};
}

char *escaped_bytes(const void *bytes, size_t length)
{
	char *text = memory_new(length * sizeof("\\377"));
	char *end = text;

	for (size_t i = 0; i < length; i++) {
		unsigned char c = ((const unsigned char *)bytes)[i];

		if (c == '\\' || c == '"')
			*end++ = '\\';
		if (c >= ' ' && c <= '~')
			*end++ = (char)c;
		else
			end += snprintf(end, sizeof("\\377"), "\\%03o", c);
	}
	return text;
}
