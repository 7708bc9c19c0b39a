/* Finds kept requests from an index alone, and loads only those that are shown. */
#include <errno.h>

#include "storage/sqlite/read.h"

struct candidate {
	int64_t rank; /* its start or its response time */
	int64_t position;
};

/* The best `wanted` so far, among up to twice as many. */
struct shortlist {
	struct candidate *candidates;
	size_t count;
	size_t wanted;
	int64_t rank_to_beat;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;
	int order = compare_descending(a->rank, b->rank);

	return order ? order : compare_descending(a->position, b->position);
}

static void prune(struct shortlist *shortlist)
{
	qsort(shortlist->candidates, shortlist->count, sizeof(*shortlist->candidates), compare_candidates);
	if (shortlist->count < shortlist->wanted)
		return;
	shortlist->count = shortlist->wanted;
	shortlist->rank_to_beat = shortlist->candidates[shortlist->count - 1].rank;
}

static struct request *load_request(struct read *read, const char *sql, int64_t key)
{
	sqlite3_stmt *row = QUERY(read->database, sql, NUMBER(key));

	return database_next(read->database, row) ? read_request_row(read, row) : NULL;
}

static bool ran_query(struct read *read, int64_t position)
{
	struct request *request = load_request(
		read, "SELECT " REQUEST_COLUMNS ", detail FROM requests WHERE position = ?", position);
	bool found = false;

	for (size_t i = 0; request && i < request->span_count && !found; i++) {
		const struct span *span = &request->spans[i];

		found = span->system && query_id(span->system, span->name) == read->filter.query_id;
	}
	request_free(request);
	return found;
}

#define CANDIDATES(index, condition) \
	"SELECT position, end_us, start_us, response_us FROM requests INDEXED BY " index " WHERE " condition \
	" AND end_us >= ?2 AND end_us < ?3 AND response_us BETWEEN ?4 AND ?5 AND (1 << outcome) & ?6" \
	" AND wanted(series) ORDER BY end_us DESC"

static void find_candidates(struct read *read, const struct request_filter *which,
                            struct shortlist *shortlist)
{
	const char *sql = which->trace_id ? CANDIDATES("requests_by_trace", "trace_id = ?1")
	                                  : CANDIDATES("requests_by_end", "?1 IS NULL");
	sqlite3_stmt *row = QUERY(read->database, sql, STRING(which->trace_id),
	                          NUMBER(read->filter.from_unix_us), NUMBER(read->filter.to_unix_us),
	                          NUMBER(which->min_us), NUMBER(which->max_us ? which->max_us : INT64_MAX),
	                          NUMBER(which->outcomes ? which->outcomes : ~0U));
	bool newest = which->order == REQUESTS_NEWEST;

	while (database_next(read->database, row)) {
		struct candidate candidate = {sqlite3_column_int64(row, newest ? 2 : 3),
		                              sqlite3_column_int64(row, 0)};

		/* What ended before then cannot have started later. */
		if (newest && sqlite3_column_int64(row, 1) < shortlist->rank_to_beat)
			break;
		if (candidate.rank <= shortlist->rank_to_beat)
			continue;
		if (read->filter.query_id && !ran_query(read, candidate.position))
			continue;
		shortlist->candidates[shortlist->count++] = candidate;
		if (shortlist->count == 2 * shortlist->wanted)
			prune(shortlist);
	}
	prune(shortlist);
}

int read_requests(struct reader *reader, const struct filter *filter, const struct request_filter *which,
                  struct request_list *list)
{
	/* One more than is shown tells whether the list is cut. */
	size_t wanted = filter->limit + 1;
	CLEANUP(freep) struct candidate *candidates = memory_resize(NULL, 2 * wanted, sizeof(*candidates));
	struct shortlist shortlist = {.candidates = candidates, .wanted = wanted, .rank_to_beat = INT64_MIN};
	struct read read;

	read_begin(&read, reader, filter, list);
	find_candidates(&read, which, &shortlist);
	list->truncated = shortlist.count > filter->limit;
	list->rows = result_array(list, shortlist.count, sizeof(struct request *));
	for (size_t i = 0; i < shortlist.count && i < filter->limit; i++) {
		struct request *request =
			load_request(&read, "SELECT " REQUEST_COLUMNS " FROM requests WHERE position = ?",
		                     candidates[i].position);

		if (!request)
			break;
		result_own_request(list, request);
		list->rows[list->count++] = request;
	}
	return read_end(&read);
}

int read_request(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret)
{
	struct read read;

	read_begin(&read, reader, &(struct filter){.deadline_ns = deadline_ns}, NULL);

	struct request *request =
		load_request(&read, "SELECT " REQUEST_COLUMNS ", detail FROM requests WHERE id = ?", id);
	int error = read_end(&read);

	if (error < 0) {
		request_free(request);
		return error;
	}
	if (!request)
		return reader_fail(reader, -ENOENT, "no such request is kept");
	*ret = request;
	return 0;
}
