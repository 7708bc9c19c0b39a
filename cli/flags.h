/* Every flag of every command, and what each accepts. */
#pragma once

#include "cli/options.h"

struct flag {
	const char *name;
	const char *value_name; /* NULL for a switch */
	const char *fallback;
	int commands;
	bool repeatable;
	/* Returns NULL, or what to give instead. */
	const char *(*set)(struct options *options, char *value);
	const char *help; /* NULL for one that users have no use for */
};

extern const struct flag flags[];
extern const size_t flag_count;
