#include "offsets/layouts.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"
#include "common/units.h"

static const char *const built_in[] = {
#include "layouts.inc"
};

static const struct field {
	const char *name;
	size_t offset;
	int64_t max;
} fields[] = {
#define COPIED(name) {#name, offsetof(struct php_layout, name), LAYOUT_COPY_BYTES - 1},
#define OTHER(name) {#name, offsetof(struct php_layout, name), UINT16_MAX},
	LAYOUT_COPIED_FIELDS(COPIED) LAYOUT_OTHER_FIELDS(OTHER)
#undef COPIED
#undef OTHER
};

static int set_field(struct php_layout *layout, const char *name, const char *text, bool *seen)
{
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		int64_t value;

		if (strcmp(fields[i].name, name) != 0)
			continue;
		if (units_parse_integer(text, 0, fields[i].max, &value) < 0)
			return -EINVAL;
		*(__u16 *)((char *)layout + fields[i].offset) = value;
		seen[i] = true;
		return 0;
	}
	return -EINVAL;
}

int layout_parse(const char *text, struct named_layout *ret)
{
	CLEANUP(freep) char *copy = memory_copy_string(text);
	bool seen[ARRAY_LENGTH(fields)] = {0};
	char *rest;

	*ret = (struct named_layout){0};
	for (char *line = strtok_r(copy, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
		char name[LAYOUT_LABEL_SIZE];
		char value[LAYOUT_LABEL_SIZE];

		if (line[0] == '#')
			continue;
		if (sscanf(line, " %47[a-z_] = %47[^\n]", name, value) != 2)
			return -EINVAL;
		if (strcmp(name, "build") == 0)
			memcpy(ret->build, value, sizeof(value));
		else if (strcmp(name, "architecture") == 0)
			memcpy(ret->architecture, value, sizeof(value));
		else if (strcmp(name, "origin") != 0 && set_field(&ret->layout, name, value, seen) < 0)
			return -EINVAL;
	}
	if (memchr(seen, false, sizeof(seen)) || !ret->build[0] || !ret->architecture[0])
		return -EINVAL;
	return 0;
}

int layout_at_index(size_t index, struct named_layout *ret)
{
	return index < ARRAY_LENGTH(built_in) ? layout_parse(built_in[index], ret) : -ENOENT;
}

int layout_find(const char *build, const char *architecture, struct named_layout *ret)
{
	for (int index = 0; layout_at_index(index, ret) == 0; index++) {
		if (strcmp(ret->build, build) == 0 && strcmp(ret->architecture, architecture) == 0)
			return index;
	}
	return -ENOENT;
}
