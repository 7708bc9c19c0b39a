/* The terminal view. Both ways of running it return 0, or a negative errno that they have logged. */
#pragma once

#include "ui/top/snapshot.h"

struct top_settings {
	struct question question;
	bool one_view;    /* in plain text: only the question's view */
	const char *sort; /* a column's title, for the views that have it; or NULL */
	const char *filter;
	int64_t interval_ns;
	int64_t row_limit; /* in plain text */
};

int top_print(struct client *client, const struct top_settings *settings);
/* Until the user quits. */
int top_interact(struct client *client, const struct top_settings *settings);

static inline struct ordering top_first_ordering(const struct top_settings *settings, const struct view *view)
{
	int column = settings->sort ? view_find_column(view, settings->sort) : 0;

	return (struct ordering){.column = column < 0 ? 0 : column};
}
