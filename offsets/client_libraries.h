/* Where to probe the libraries through which PHP talks to other servers. */
#pragma once

#include <stdbool.h>

#include "offsets/elf_file.h"
#include "offsets/layout.h"
#include "offsets/sites.h"

#define LIBRARY_PROBES_MAX 40

struct library_probes {
	struct library_probe {
		enum library_site site;
		bool follows_answer; /* needless where the kernel's sockets tell of a MySQL call's progress */
		uint64_t address;
		uint64_t offset; /* into the file */
	} probes[LIBRARY_PROBES_MAX];
	size_t count;
};

struct client_library {
	const char *file_prefix; /* of its file's name */
	const char *gives;       /* "MySQL queries" */
	/* All of its probes or none: a start without its end would give wrong times. */
	int (*find_probes)(struct elf_file *file, const struct php_layout *layout,
	                   struct library_probes *ret);
};

/* mysqlnd can also be a part of PHP itself. */
extern const struct client_library client_library_mysqlnd;

/* The library that a mapping's path names, or NULL. */
const struct client_library *client_library_at(const char *path);
