#include "offsets/layouts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"

/* Ten times what gen_offsets writes. */
#define FILE_BYTES_MAX 16384

/* Only those for our own architecture. */
static const char *const built_in[] = {
#include "layouts.inc"
};

/* These have the first indexes, and so are found first. */
static struct named_layout added[LAYOUTS_MAX - ARRAY_LENGTH(built_in)];
static size_t added_count;

int layout_at_index(size_t index, struct named_layout *ret)
{
	char problem[LAYOUT_PROBLEM_SIZE];

	if (index < added_count) {
		*ret = added[index];
		return 0;
	}
	index -= added_count;
	return index < ARRAY_LENGTH(built_in) ? layout_parse(built_in[index], ret, problem) : -ENOENT;
}

int layout_find(const char *build, const char *architecture, struct named_layout *ret)
{
	for (int index = 0; layout_at_index(index, ret) == 0; index++) {
		if (strcmp(ret->build, build) == 0 && strcmp(ret->architecture, architecture) == 0)
			return index;
	}
	return -ENOENT;
}

static int read_layout(const char *path, struct named_layout *ret)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char text[FILE_BYTES_MAX + 1];
	char problem[LAYOUT_PROBLEM_SIZE] = "it is too long, or not plain text";
	ssize_t length = fd < 0 ? -1 : read(fd, text, FILE_BYTES_MAX);

	if (length < 0)
		return log_failure(-errno, "cannot read the layout %s (%s): mend or remove it", path,
		                   strerror(errno));
	text[length] = '\0';
	if (length == FILE_BYTES_MAX || strlen(text) != (size_t)length ||
	    layout_parse(text, ret, problem) < 0)
		return log_failure(-EINVAL,
		                   "%s is not a layout (%s): make it again with this version's gen_offsets",
		                   path, problem);
	return 0;
}

static int add_file(const char *folder, const char *name)
{
	CLEANUP(freep) char *path = memory_printf("%s/%s", folder, name);
	struct named_layout named;
	int error = read_layout(path, &named);

	/* One folder may serve a mixed fleet. */
	if (error || strcmp(named.architecture, LAYOUT_OWN_ARCHITECTURE) != 0)
		return error;
	for (size_t i = 0; i < added_count; i++) {
		if (strcmp(added[i].build, named.build) == 0)
			return log_failure(-EEXIST,
			                   "%s is the second layout for %s in its folder: remove one", path,
			                   named.build);
	}
	if (added_count == ARRAY_LENGTH(added))
		return log_failure(-E2BIG, "%s has more than %zu layouts: remove those that are not needed",
		                   folder, ARRAY_LENGTH(added));
	added[added_count++] = named;
	return 0;
}

static int is_layout_file(const struct dirent *entry)
{
	return fnmatch("*.layout", entry->d_name, FNM_PERIOD) == 0;
}

int layouts_add_folder(const char *folder)
{
	const char *path = folder ? folder : LAYOUT_FOLDER;
	struct dirent **entries;
	int count = scandir(path, &entries, is_layout_file, alphasort);
	int error = 0;

	added_count = 0;
	if (count < 0 && !folder && errno == ENOENT)
		return 0;
	if (count < 0)
		return log_failure(
			-errno, "cannot read layouts from %s (%s): give --layouts a folder of *.layout files",
			path, strerror(errno));
	if (count == 0 && folder)
		log_warning("%s has no file whose name ends in .layout", path);

	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_file(path, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return error;
}
