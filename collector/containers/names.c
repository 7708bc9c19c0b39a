#include "collector/containers/names.h"

#include <dirent.h>
#include <string.h>

#include "collector/containers/json_file.h"
#include "common/image_tag.h"
#include "common/memory.h"

#define DOCKER_CONFIG_BYTES_MAX (1 << 20)

/* Kubernetes makes its random suffixes and its templates' hashes of these, so that they spell no word. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"
#define SUFFIX_LENGTH 5
#define HASH_LENGTH_MIN 6
#define HASH_LENGTH_MAX 10
/* A CronJob adds the minutes since 1970 to each Job's name. */
#define MINUTES_LENGTH 8
/* A generated name is cut to this length before its suffix, wherever that falls. */
#define CUT_LENGTH 58

/* The name in the folder that ends so, without that end; or NULL. */
static char *find_entry(const char *logs, const char *kind, const char *end)
{
	CLEANUP(freep) char *path = memory_printf("%s/%s", logs, kind);
	DIR *folder = opendir(path);
	char *found = NULL;

	if (!folder)
		return NULL;
	for (const struct dirent *entry; !found && (entry = readdir(folder));) {
		int length = (int)strlen(entry->d_name) - (int)strlen(end);

		if (length > 0 && strcmp(entry->d_name + length, end) == 0)
			found = memory_printf("%.*s", length, entry->d_name);
	}
	closedir(folder);
	return found;
}

bool names_find_pod(const char *logs, const char *uid, struct text **ret_namespace, struct text **ret_pod)
{
	CLEANUP(freep) char *end = memory_printf("_%s", uid);
	CLEANUP(freep) char *entry = find_entry(logs, "pods", end);
	const char *separator = entry ? strchr(entry, '_') : NULL;

	if (!separator)
		return false;
	*ret_namespace = text_new(entry, separator - entry);
	*ret_pod = text_from(separator + 1);
	return true;
}

struct text *names_find_container(const char *logs, const char *id)
{
	CLEANUP(freep) char *end = memory_printf("-%s.log", id);
	CLEANUP(freep) char *entry = find_entry(logs, "containers", end);
	const char *separator = entry ? strrchr(entry, '_') : NULL;

	return separator ? text_from(separator + 1) : NULL;
}

void names_find_docker(const char *folder, const char *id, struct text **ret_name, struct text **ret_version)
{
	CLEANUP(freep) char *path = memory_printf("%s/containers/%s/config.v2.json", folder, id);
	json_auto_t *config = json_file_read(path, DOCKER_CONFIG_BYTES_MAX);
	const char *name;
	const char *image;

	if (json_unpack(config, "{s:s, s:{s:s}}", "Name", &name, "Config", "Image", &image) < 0)
		return;

	CLEANUP(freep) char *tag = image_tag_of(image);
	*ret_name = text_from(name + strspn(name, "/"));
	*ret_version = text_from(tag);
}

/* Cuts off the last word with its dash, if it is made of these characters and of such a length. */
static bool cut_word(char *name, const char *characters, size_t length_min, size_t length_max)
{
	char *dash = strrchr(name, '-');
	size_t length = dash ? strlen(dash + 1) : 0;

	if (!dash || length < length_min || length > length_max || strspn(dash + 1, characters) != length)
		return false;
	*dash = '\0';
	return true;
}

struct text *names_guess_workload(const char *pod)
{
	CLEANUP(freep) char *name = memory_copy_string(pod);

	if (cut_word(name, GENERATED, SUFFIX_LENGTH, SUFFIX_LENGTH)) {
		if (!cut_word(name, GENERATED, HASH_LENGTH_MIN, HASH_LENGTH_MAX))
			cut_word(name, DIGITS, MINUTES_LENGTH, MINUTES_LENGTH);
	} else if (strlen(name) == CUT_LENGTH + SUFFIX_LENGTH &&
	           strspn(name + CUT_LENGTH, GENERATED) == SUFFIX_LENGTH) {
		name[CUT_LENGTH] = '\0';
		cut_word(name, GENERATED, 1, HASH_LENGTH_MAX);
	} else {
		/* A StatefulSet's ordinal. */
		cut_word(name, DIGITS, 1, SUFFIX_LENGTH);
	}
	return text_from(name);
}
