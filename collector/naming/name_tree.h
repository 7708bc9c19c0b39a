/* Remembers each service's endpoint names, and learns which positions in them are parameters. */
#pragma once

#include "collector/naming/endpoints.h"

/* What does not fit is left off a name. */
#define NAME_STEPS_MAX 32
#define NAME_LENGTH_MAX 400

/* One part of a name, with the separator before it: "/blog", "?action", "=heartbeat". */
struct name_step {
	const char *text;
	size_t length;
	bool fixed; /* not chosen by the client, so never a parameter */
};

struct name_draft {
	const struct text *method;
	struct name_step steps[NAME_STEPS_MAX];
	size_t step_count;
};

enum name_use {
	NAME_LEARN,
	NAME_PREVIEW,    /* what NAME_LEARN would say, but nothing changes */
	NAME_KNOWN_ONLY, /* nothing changes, and there is no new name */
};

struct name_tree;

struct name_tree *name_tree_new(endpoint_learned_fn *learned, void *context);
void name_tree_free(struct name_tree *tree);

/* `name` is the service's. */
void name_tree_restore(struct name_tree *tree, struct text *name, const char *pattern);

/* A new reference, or NULL if the name is not known and may not be added. */
struct text *name_tree_resolve(struct name_tree *tree, struct text *service, const struct name_draft *draft,
                               enum name_use use);

/* Adds the steps of `pattern`, which must outlive the draft. False if they do not fit. */
bool name_draft_split(struct name_draft *draft, const char *pattern, bool fixed);
