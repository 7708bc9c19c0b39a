/* Sorting and filtering, for any view. */
#include <string.h>

#include "common/memory.h"
#include "ui/top/views.h"

struct sorting {
	const struct column *columns;
	struct ordering ordering;
};

int view_column_count(const struct view *view)
{
	int count = 0;

	while (view->columns[count].title)
		count++;
	return count;
}

int view_find_column(const struct view *view, const char *title)
{
	for (int i = 0; view->columns[i].title; i++) {
		if (strcasecmp(title, view->columns[i].title) == 0)
			return i;
	}
	return -1;
}

static bool matches(const struct view *view, const json_t *row, const char *filter)
{
	for (const struct column *column = view->columns; column->title; column++) {
		const char *text = json_string_value(json_object_get(row, column->member));

		if (text && strcasestr(text, filter))
			return true;
	}
	return !filter[0];
}

static int compare_in(const struct column *column, bool reversed, const json_t *row_a, const json_t *row_b)
{
	const json_t *a = json_object_get(row_a, column->member);
	const json_t *b = json_object_get(row_b, column->member);
	bool a_known = json_is_number(a) || json_is_string(a);
	bool b_known = json_is_number(b) || json_is_string(b);
	int order;

	if (a_known != b_known)
		return a_known ? -1 : 1;
	if (json_is_string(a) && json_is_string(b))
		order = strcasecmp(json_string_value(a), json_string_value(b));
	else
		order = (json_number_value(a) < json_number_value(b)) -
		        (json_number_value(a) > json_number_value(b));
	return reversed ? -order : order;
}

/* The other columns break a tie, so that equal rows do not swap places at each refresh. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const json_t *a = *(json_t *const *)left;
	const json_t *b = *(json_t *const *)right;
	int order = compare_in(&sorting->columns[sorting->ordering.column], sorting->ordering.reversed, a, b);

	for (const struct column *column = sorting->columns; !order && column->title; column++)
		order = compare_in(column, false, a, b);
	return order;
}

json_t *view_arrange(const struct view *view, json_t *rows, const char *filter, struct ordering ordering)
{
	CLEANUP(freep) json_t **kept = memory_resize(NULL, json_array_size(rows) + 1, sizeof(json_t *));
	struct sorting sorting = {view->columns, ordering};
	json_t *arranged = json_array();
	size_t count = 0;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (matches(view, row, filter))
			kept[count++] = row;
	}
	qsort_r(kept, count, sizeof(json_t *), compare_rows, &sorting);
	for (i = 0; i < count; i++)
		json_array_append(arranged, kept[i]);
	return arranged;
}
