/* Tries each thing that the collector needs of the kernel, in the way that the collector uses it. */
#pragma once

#include <stdbool.h>

enum check_state {
	CHECK_OK,
	CHECK_DEGRADED, /* the collector works without it */
	CHECK_FAILED,
};

struct check {
	const char *name;
	enum check_state state;
	const char *text; /* what was found; unless all is well, also what that costs and the remedy */
};

struct check_results {
	bool has_breakpoints;
	int verified_instructions; /* of the hardest program; 0 if they were not loaded */
};

void checks_run(void (*take)(void *context, const struct check *check), void *context,
                struct check_results *ret);
