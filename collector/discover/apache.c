#include "collector/discover/apache.h"

#include <string.h>
#include <unistd.h>

struct search {
	struct binaries *binaries;
	pid_t pid;
	struct php_mapping *found;
};

/* libphp.so, libphp8.2.so or mod_php83.so. Its symbols decide; the name only spares reading every module. */
static void try_mapping(void *context, const struct mapping *mapping)
{
	struct search *search = context;
	const char *name = strrchr(mapping->path, '/');

	if (search->found->binary || !mapping->executable || !name || !strstr(name, "php"))
		return;

	struct proc_path path = mapping_file_path(search->pid, mapping);
	const struct binary *binary = binaries_identify(search->binaries, path.text);
	if (binary && binary->build) {
		uint64_t first_page = binary->build->code_start / getpagesize() * getpagesize();

		*search->found = (struct php_mapping){binary, path, mapping->start - first_page};
	}
}

static bool run_the_same_file(pid_t one, pid_t other)
{
	struct file_identity files[2];

	return file_identity_of(proc_path_of(one, "exe").text, &files[0]) == 0 &&
	       file_identity_of(proc_path_of(other, "exe").text, &files[1]) == 0 &&
	       file_identity_equal(&files[0], &files[1]);
}

bool apache_find_php(struct binaries *binaries, pid_t pid, const struct process_stat *stat,
                     struct php_mapping *ret)
{
	*ret = (struct php_mapping){0};
	if (run_the_same_file(pid, stat->parent))
		process_each_mapping(pid, try_mapping, &(struct search){binaries, pid, ret});
	if (!ret->binary)
		return false;

	/* A master that goes into the background has such a parent too, but starts PHP only afterwards. */
	const struct php_build *build = ret->binary->build;
	return !build->started_flag || live_php_has_started(&(struct live_php){pid, build, ret->load_bias});
}
