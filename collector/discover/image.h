/*
 * An image is one exec of PHP with all the processes forked from it: an FPM master and its workers. They
 * share their addresses and their libraries. A reload is a new exec, and so a new image.
 */
#pragma once

#include "collector/attach/libraries.h"
#include "collector/attach/spares.h"
#include "collector/discover/listen_queue.h"
#include "collector/discover/procfs.h"
#include "storage/model.h"

/* What attaching needs. */
struct attacher {
	struct programs *programs;
	struct closer *closer;
	struct libraries *libraries;
	struct spares *spares;
	struct losses *losses;
	bool use_breakpoints;
	bool allow_uprobes; /* on the executable */
	struct image *images;
};

struct pool {
	struct text *name;
	struct listener listener;
	struct pool *next;
};

struct image {
	struct php_build build;
	struct file_identity file;
	uint64_t stack_start;
	uint64_t load_bias;
	struct php_addresses php;
	int file_fd;
	int process_count;

	bool has_sites;
	bool settled;       /* its start-up is over: extensions are loaded, and code is where it will stay */
	bool has_jit;       /* true until settled */
	bool edges_copied;  /* to huge pages, where uprobes are silent */
	bool errors_copied; /* the same for the other sites */
	char *trouble;      /* why something is not seen, or NULL */

	bool uses_breakpoints;
	int free_registers; /* that a thread with our breakpoints has left; -1 before the first has them */
	int fresh_starts;
	struct probe_fds inherited; /* set on processes that are gone, but whose children rely on them */

	struct held_library {
		uint64_t start;
		struct library *library;
	} * libraries;
	size_t library_count;
	struct pool *pools;
	struct text *script; /* the name of what a command-line PHP runs, once known */
	struct image *prev, *next;
};

/* Finds or makes the image of a process that runs PHP, and counts the process in. NULL if it is gone. */
struct image *image_join(struct attacher *attacher, pid_t pid, const struct php_build *build,
                         const struct file_identity *file, const struct process_stat *stat);
void image_leave(struct attacher *attacher, struct image *image);

/*
 * Probes the client libraries that are loaded by now. `started`: the process has its title, so no more
 * will be. Returns whether that put new probes in place.
 */
bool image_survey(struct attacher *attacher, struct image *image, pid_t pid, bool started);

/* NULL past the cap on pools. */
struct pool *image_pool(struct image *image, struct text *name);

/* Keeps the first reason, and logs it. */
void image_set_trouble(struct image *image, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Why the image is not `ok`, or NULL. */
const char *image_trouble(const struct image *image);

static inline bool image_is_supported(const struct image *image)
{
	return !image->build.obstacle[0];
}

static inline bool image_is_script(const struct image *image)
{
	return image->php.sapi == SAPI_CLI && image_is_supported(image);
}

static inline uint64_t image_site(const struct image *image, enum engine_site site)
{
	return image->build.sites[site] + image->load_bias;
}
