#include "cli/otel_values.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"

/* Moves `*start` past white space, and returns the length without that at the end. */
static size_t trim(const char **start)
{
	*start += strspn(*start, " \t\r\n");

	size_t length = strlen(*start);
	while (length && isspace((unsigned char)(*start)[length - 1]))
		length--;
	return length;
}

struct otel_variable otel_variable(const char *name)
{
	struct otel_variable variable = {.value = getenv(name)};

	snprintf(variable.name, sizeof(variable.name), "%s", name);
	variable.length = variable.value ? trim(&variable.value) : 0;
	if (!variable.length)
		variable.value = NULL;
	return variable;
}

char *otel_variable_copy(const struct otel_variable *variable)
{
	return variable->value ? memory_printf("%.*s", (int)variable->length, variable->value) : NULL;
}

bool otel_variable_is(const struct otel_variable *variable, const char *word)
{
	return variable->value && variable->length == strlen(word) &&
	       strncasecmp(variable->value, word, variable->length) == 0;
}

/* NULL if it has a control character, which could start another header. A lone % stands for itself. */
static char *percent_decoded(const char *text)
{
	size_t length = trim(&text);
	CLEANUP(freep) char *decoded = memory_new(length + 1);
	char *out = decoded;

	for (const char *at = text; at < text + length; at++, out++) {
		*out = *at;
		if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
			*out = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
			at += 2;
		}
		if (iscntrl((unsigned char)*out))
			return NULL;
	}
	return TAKE(decoded);
}

static bool add_pair(json_t *pairs, char *pair)
{
	CLEANUP(freep) char *name = percent_decoded(strsep(&pair, "="));
	CLEANUP(freep) char *value = pair ? percent_decoded(pair) : NULL;

	if (name && !name[0] && !pair)
		return true;
	return name && name[0] && value && json_object_set_new(pairs, name, json_string(value)) == 0;
}

json_t *otel_variable_pairs(const struct otel_variable *variable)
{
	CLEANUP(freep) char *list = otel_variable_copy(variable);
	json_auto_t *pairs = json_object();

	for (char *rest = list; rest;) {
		if (!add_pair(pairs, strsep(&rest, ",")))
			return NULL;
	}
	return TAKE(pairs);
}

static void warn(const struct otel_variable *variable, const char *why, const char *fallback)
{
	log_warning("%s cannot be \"%.*s\", which is %s: %s is used", variable->name, (int)variable->length,
	            variable->value, why, fallback);
}

size_t otel_variable_choice(struct otel_variable variable, const char *const *choices, bool warns)
{
	for (size_t i = 0; choices[i]; i++) {
		if (otel_variable_is(&variable, choices[i]))
			return i;
	}
	if (variable.value && warns)
		warn(&variable, "not supported", choices[0]);
	return 0;
}

int64_t otel_variable_number(struct otel_variable variable, int64_t min, int64_t fallback, bool warns)
{
	CLEANUP(freep) char *text = otel_variable_copy(&variable);
	CLEANUP(freep) char *fallback_text = memory_printf("%" PRId64, fallback);
	int64_t number;

	if (text && units_parse_integer(text, min, INT32_MAX, &number) == 0)
		return number;
	if (text && warns)
		warn(&variable, min ? "no whole number above 0" : "no number of milliseconds", fallback_text);
	return fallback;
}

double otel_variable_share(struct otel_variable variable, bool warns)
{
	char *end;

	if (!variable.value)
		return 1;

	double share = strtod(variable.value, &end);
	if (end == variable.value + variable.length && share >= 0 && share <= 1)
		return share;
	if (warns)
		warn(&variable, "no number from 0 to 1", "1");
	return 1;
}
