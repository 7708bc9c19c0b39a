#include "ui/fleet/shortlist.h"

#include <string.h>

#include "common/memory.h"

/* Past this, the lowest ranking rows go. */
#define BYTES_MAX ((size_t)8 << 20)

struct shortlisted {
	int64_t rank;
	size_t place;
	char *text; /* a tenth of its tree */
};

static int by_rank(const void *left, const void *right)
{
	const struct shortlisted *a = left;
	const struct shortlisted *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? 1 : -1;
	return (a->place > b->place) - (a->place < b->place);
}

void shortlist_finish(struct shortlist *list)
{
	if (list->count)
		qsort(list->rows, list->count, sizeof(*list->rows), by_rank);
	while (list->count && (list->count > list->limit || list->bytes > BYTES_MAX)) {
		char *text = list->rows[--list->count].text;

		list->bytes -= strlen(text);
		list->truncated = true;
		free(text);
	}
}

void shortlist_add(struct shortlist *list, const json_t *row, int64_t rank)
{
	char *text = json_dumps(row, JSON_FLAGS);

	if (!text)
		abort(); /* out of memory: see common/memory.h */
	if (!list->rows)
		list->rows = memory_resize(NULL, 2 * list->limit + 1, sizeof(*list->rows));
	list->rows[list->count++] = (struct shortlisted){rank, list->added++, text};
	list->bytes += strlen(text);
	if (list->count > 2 * list->limit || list->bytes > 2 * BYTES_MAX)
		shortlist_finish(list);
}

void shortlist_write(const struct shortlist *list, struct json_writer *writer)
{
	for (size_t i = 0; i < list->count; i++)
		json_writer_row(writer, json_loads(list->rows[i].text, 0, NULL));
}

void shortlist_clear(struct shortlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->rows[i].text);
	free(list->rows);
}
