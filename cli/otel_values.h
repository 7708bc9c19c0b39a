/* The types of value that OpenTelemetry's specification gives its environment variables. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct otel_variable {
	char name[64];
	const char *value; /* without the white space around it, so with no NUL at its end. NULL if empty */
	size_t length;
};

struct otel_variable otel_variable(const char *name);

/* NULL if it is unset. */
char *otel_variable_copy(const struct otel_variable *variable);
/* In any case. */
bool otel_variable_is(const struct otel_variable *variable, const char *word);

/* "a=1,b=x%20y" as an object of strings, which is empty if it is unset; NULL if it is no such list. */
json_t *otel_variable_pairs(const struct otel_variable *variable);

/* These give their default for a wrong value, and say so if `warns`. */

/* An index into `choices`, which end in a NULL. The first is the default. */
size_t otel_variable_choice(struct otel_variable variable, const char *const *choices, bool warns);
int64_t otel_variable_number(struct otel_variable variable, int64_t min, int64_t fallback, bool warns);
/* From 0 to 1, which is the default. */
double otel_variable_share(struct otel_variable variable, bool warns);
