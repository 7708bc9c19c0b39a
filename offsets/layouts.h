/* The layouts that this program knows, read from gen_offsets' text. */
#pragma once

#include <stddef.h>

#include "offsets/layout.h"

#define LAYOUT_LABEL_SIZE 48

struct named_layout {
	char build[LAYOUT_LABEL_SIZE]; /* PHP's own name for its ABI: "API20220829,NTS" */
	char architecture[LAYOUT_LABEL_SIZE];
	struct php_layout layout;
};

/* -EINVAL if a field is missing, unknown or out of range. */
int layout_parse(const char *text, struct named_layout *ret);

/* The built-in layouts by index; -ENOENT past the last. */
int layout_at_index(size_t index, struct named_layout *ret);

/* The index of the layout for a build, or -ENOENT. A layout is never guessed. */
int layout_find(const char *build, const char *architecture, struct named_layout *ret);
