/* Tells from a file alone whether it is PHP, which PHP, and where to probe it. */
#pragma once

#include <stdbool.h>

#include "offsets/elf_file.h"
#include "offsets/layout.h"
#include "offsets/sites.h"

struct php_build {
	char version[32]; /* "8.2.7", or empty if unknown */
	const char *sapi; /* "fpm-fcgi", "cli", or NULL if unknown */
	/* Why it cannot be watched, and then nothing below is set. Empty if it can. */
	char obstacle[160];

	int layout_index;
	struct php_layout layout;

	/* Addresses in the file. */
	uint64_t code_start;
	uint64_t executor_globals;
	uint64_t sapi_globals;
	uint64_t core_globals;
	uint64_t sapi_module;
	uint64_t heap_pointer; /* 0 if not found */
	uint64_t sites[ENGINE_SITE_COUNT];
	uint64_t site_offsets[ENGINE_SITE_COUNT]; /* the same, as offsets into the file */
	bool has_mysqlnd;                         /* linked in */
};

/* -ENOENT if the file is not PHP. */
int php_build_read(struct elf_file *file, struct php_build *ret);
