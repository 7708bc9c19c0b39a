#pragma once

#include <jansson.h>

/*
 * Sums a profile's call tree by function. A row has `function`, `file`, `self` and `total`, and the total
 * split twice: `lines` by "file:line" within it, and `callers` by the place that called it.
 */
json_t *functions_from_profile(json_t *profile);
