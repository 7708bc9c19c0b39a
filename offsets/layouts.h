/* The layouts that this program knows, read from gen_offsets' text: its own, and those that a user adds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "offsets/layout.h"

#ifdef __aarch64__
#define LAYOUT_OWN_ARCHITECTURE "aarch64"
#else
#define LAYOUT_OWN_ARCHITECTURE "x86_64"
#endif

#define LAYOUT_FOLDER "/etc/phpapm/layouts"
#define LAYOUT_LABEL_SIZE 48
#define LAYOUT_PROBLEM_SIZE 160

struct named_layout {
	char build[LAYOUT_LABEL_SIZE]; /* PHP's own name for its ABI: "API20220829,NTS" */
	char architecture[LAYOUT_LABEL_SIZE];
	bool has_mysqlnd;
	struct php_layout layout;
};

/* -EINVAL if a field is missing, unknown, repeated or out of range, and then `problem` says which. */
int layout_parse(const char *text, struct named_layout *ret, char problem[LAYOUT_PROBLEM_SIZE]);

/*
 * Makes a folder's *.layout files known, in place of any that were added before. They win over the built-in
 * ones. NULL stands for LAYOUT_FOLDER, which need not exist. Logs a failure.
 */
int layouts_add_folder(const char *folder);

/* -ENOENT past the last. */
int layout_at_index(size_t index, struct named_layout *ret);

/* The index of the layout for a build, or -ENOENT. A layout is never guessed. */
int layout_find(const char *build, const char *architecture, struct named_layout *ret);
