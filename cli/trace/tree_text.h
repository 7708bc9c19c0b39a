/* A finished trace, as the API gives it, in plain text. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Without `whole`, what took under a hundredth of the time is left out. */
void trace_print(const json_t *trace, bool whole);
