/* The highest ranking rows of many nodes' lists, in bounded memory. */
#pragma once

#include "ui/formats/json.h"

/* Starts zeroed, but for `limit`. */
struct shortlist {
	size_t limit;
	bool truncated;

	/* Private. */
	struct shortlisted *rows;
	size_t count;
	size_t bytes;
	size_t added;
};

/* Among equals, the earlier row comes first. */
void shortlist_add(struct shortlist *list, const json_t *row, int64_t rank);
/* Sorts it and cuts it to size; `truncated` is then final. */
void shortlist_finish(struct shortlist *list);
void shortlist_write(const struct shortlist *list, struct json_writer *writer);
void shortlist_clear(struct shortlist *list);
