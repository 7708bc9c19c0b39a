#include "collector/attach/libraries.h"

#include <string.h>
#include <utlist.h>

#include "collector/attach/uprobes.h"
#include "collector/discover/procfs.h"
#include "common/clock.h"
#include "common/memory.h"

/* Long enough to bridge a reload, so that the new pool's first queries find the probes in place. */
#define LINGER_NS (5 * NS_PER_S)

struct library {
	struct file_identity identity;
	const struct client_library *kind;
	int layout_index;
	int fd;
	struct library_probes places; /* none for PHP itself */
	struct probe_fds probes;
	char *trouble;
	int holders;
	int64_t attached_ns;
	int64_t released_ns;
	struct library *next;
};

struct libraries {
	const struct programs *programs;
	struct closer *closer;
	struct library *list;
	bool resting;
};

const struct client_library library_mod_php = {"libphp.so", "requests", NULL};

struct libraries *libraries_new(const struct programs *programs, struct closer *closer)
{
	struct libraries *libraries = memory_new(sizeof(*libraries));

	libraries->programs = programs;
	libraries->closer = closer;
	return libraries;
}

static void remove_library(struct libraries *libraries, struct library *library)
{
	LL_DELETE(libraries->list, library);
	closer_take(libraries->closer, &library->probes);
	close(library->fd);
	free(library->trouble);
	free(library);
}

void libraries_free(struct libraries *libraries)
{
	if (!libraries)
		return;
	while (libraries->list)
		remove_library(libraries, libraries->list);
	free(libraries);
}

static char *find_probes(const struct library *library, const struct php_build *build,
                         struct library_probes *ret)
{
	CLEANUP(elf_file_freep) struct elf_file *file = NULL;
	const struct client_library *kind = library->kind;

	if (kind == &client_library_mysqlnd && !build->layout_has_mysqlnd)
		return memory_copy_string(LIBRARY_TROUBLE_NO_MYSQLND_LAYOUT);
	if (elf_file_open(library->fd, &file) < 0 || kind->find_probes(file, &build->layout, ret) < 0)
		return memory_printf("%s are not seen: this build of %s has no safe place for a probe",
		                     kind->gives, kind->file_prefix);
	return NULL;
}

static void note_refusal(struct libraries *libraries, struct library *library, int error)
{
	if (!error)
		return;
	closer_take(libraries->closer, &library->probes);
	library->trouble = memory_printf("%s are not seen: the kernel refused a uprobe in %s (%s)",
	                                 library->kind->gives, library->kind->file_prefix, strerror(-error));
}

static int probe_calls(const struct libraries *libraries, struct library *library)
{
	if (library->trouble || libraries->resting)
		return 0;
	return uprobes_attach_queries(libraries->programs, library->fd, &library->places, 0,
	                              &library->probes);
}

static void attach(struct libraries *libraries, struct library *library, const struct php_build *build)
{
	bool is_php = library->kind == &library_mod_php;

	if (!is_php)
		library->trouble = find_probes(library, build, &library->places);
	if (!libraries->programs)
		return;

	int error = is_php ? 0 : probe_calls(libraries, library);
	for (int site = 0; is_php && !error && site < ENGINE_SITE_COUNT; site++)
		error = probe_fds_add(&library->probes,
		                      uprobe_attach_library(programs_fds(libraries->programs)->uprobe,
		                                            library->fd, build->site_offsets[site]));
	note_refusal(libraries, library, error);
	if (!library->trouble)
		library->attached_ns = clock_monotonic_ns();
}

int libraries_hold(struct libraries *libraries, const struct client_library *kind, const char *path,
                   const struct php_build *build, struct library **ret)
{
	struct file_identity identity;
	struct library *library;
	CLEANUP(closep) int fd = open_regular_file(path, &identity);

	if (fd < 0)
		return fd;
	LL_FOREACH(libraries->list, library) {
		if (file_identity_equal(&library->identity, &identity) && library->kind == kind &&
		    library->layout_index == build->layout_index)
			break;
	}
	if (!library) {
		library = memory_new(sizeof(*library));
		library->identity = identity;
		library->kind = kind;
		library->layout_index = build->layout_index;
		library->fd = take_fd(&fd);
		LL_PREPEND(libraries->list, library);
		attach(libraries, library, build);
	}
	library->holders++;
	*ret = library;
	return 0;
}

void library_release(struct library *library)
{
	library->holders--;
	library->released_ns = clock_monotonic_ns();
}

const char *library_trouble(const struct library *library)
{
	return library->trouble;
}

int64_t library_attached_ns(const struct library *library)
{
	return library->attached_ns;
}

/* Probes stay at their offsets when a file is overwritten in place, and would corrupt the new code. */
static bool was_written_to(const struct library *library)
{
	struct file_identity now;

	return file_identity_of(proc_path_of_fd(library->fd).text, &now) == 0 &&
	       !file_identity_equal(&now, &library->identity);
}

void libraries_tidy(struct libraries *libraries)
{
	struct library *library;
	struct library *next;

	LL_FOREACH_SAFE(libraries->list, library, next) {
		if (!library->holders && clock_monotonic_ns() - library->released_ns > LINGER_NS) {
			remove_library(libraries, library);
		} else if (!library->trouble && was_written_to(library)) {
			closer_take(libraries->closer, &library->probes);
			library->trouble =
				memory_copy_string("a library was overwritten in place, so its probes were "
			                           "removed: restart PHP");
		}
	}
}

void libraries_rest(struct libraries *libraries, bool resting)
{
	struct library *library;

	libraries->resting = resting;
	libraries_tidy(libraries);
	LL_FOREACH(libraries->list, library) {
		if (library->kind == &library_mod_php)
			continue;
		if (resting)
			closer_take(libraries->closer, &library->probes);
		else
			note_refusal(libraries, library, probe_calls(libraries, library));
	}
}
