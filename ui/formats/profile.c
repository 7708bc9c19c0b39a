#include "ui/formats/profile.h"

#include <string.h>

#include "common/memory.h"

static const struct profile_format formats[] = {
	{"json", "application/json", profile_write_json},
	{"folded", "text/plain; charset=utf-8", profile_write_folded},
	{"svg", "image/svg+xml", profile_write_svg},
};

const struct profile_format *profile_format_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (strcmp(name, formats[i].name) == 0)
			return &formats[i];
	}
	return NULL;
}

char *profile_format_names(void)
{
	char *names = memory_copy_string(formats[0].name);

	for (size_t i = 1; i < ARRAY_LENGTH(formats); i++) {
		CLEANUP(freep) char *before = names;

		names = memory_printf("%s, %s", before, formats[i].name);
	}
	return names;
}

const char *profile_kind_name(enum profile_kind kind)
{
	return kind == PROFILE_CPU ? "cpu" : "wall";
}

const char *profile_kind_unit(enum profile_kind kind)
{
	return kind == PROFILE_CPU ? "samples" : "microseconds";
}
