/* Going through rollups, and summing them in groups. */
#include "common/clock.h"
#include "storage/sqlite/read.h"

/* Bound a read's memory. Rollups that would start a further group are left out, and the list is truncated.
 */
#define GROUPS_MAX 40000
#define GROUPS_HISTOGRAM_BYTES_MAX (24 << 20)

static sqlite3_stmt *query_rollups(struct read *read, enum rollup_kind kind, int64_t length_s)
{
	const struct filter *filter = &read->filter;

	/* Newest first, so that it is old groups that are left out. */
	return QUERY(
		read->database,
		"SELECT start_s, series, subject, data FROM rollups"
		" WHERE kind = ? AND length_s = ? AND start_s BETWEEN ? AND ? AND wanted(series)"
		" ORDER BY start_s DESC",
		NUMBER(kind), NUMBER(length_s),
		NUMBER(period_start(filter->from_unix_us / US_PER_S, length_s)),
		NUMBER(filter->to_unix_us > filter->from_unix_us ? (filter->to_unix_us - 1) / US_PER_S : -1));
}

void scan_start(struct scan *scan, struct read *read, enum rollup_kind kind)
{
	*scan = (struct scan){.read = read, .kind = kind, .row.length_s = MINUTE_S};
	scan->statement = query_rollups(read, kind, MINUTE_S);
}

static bool next_row(struct scan *scan)
{
	if (database_next(scan->read->database, scan->statement))
		return true;
	if (scan->row.length_s == HOUR_S)
		return false;
	scan->row.length_s = HOUR_S;
	scan->statement = query_rollups(scan->read, scan->kind, HOUR_S);
	return database_next(scan->read->database, scan->statement);
}

bool scan_next(struct scan *scan)
{
	static const struct series nameless;
	uint64_t wanted_query = scan->read->filter.query_id;
	bool has_statement = scan->kind == ROLLUP_QUERY || scan->kind == ROLLUP_FINDING;
	struct rollup_row *row = &scan->row;

	while (next_row(scan)) {
		row->subject_number = sqlite3_column_int64(scan->statement, 2);
		row->subject = read_subject(scan->read, row->subject_number);
		if (wanted_query && has_statement &&
		    query_id(row->subject->system, row->subject->statement) != wanted_query)
			continue;
		row->start_s = sqlite3_column_int64(scan->statement, 0);
		row->series = read_series(scan->read, sqlite3_column_int64(scan->statement, 1));
		if (!row->series)
			row->series = &nameless;
		row->data = database_column_decoder(scan->statement, 3);
		return true;
	}
	return false;
}

void scan_merge(struct scan *scan, struct measures *into)
{
	struct decoder data = scan->row.data;

	measures_merge_encoded(into, &data);
	database_check_decoder(scan->read->database, &data);
}

void scan_merge_figures(struct scan *scan, struct measures *into)
{
	struct decoder data = scan->row.data;

	measures_merge_encoded_figures(into, &data);
	if (data.failed)
		database_mark_damaged(scan->read->database);
}

int64_t scan_step_s(struct read *read, enum rollup_kind kind, int64_t asked_s)
{
	bool has_hours = database_next(read->database, query_rollups(read, kind, HOUR_S));

	return reader_choose_step_s(&read->filter, asked_s, has_hours ? HOUR_S : MINUTE_S);
}

static void free_table(struct group *table)
{
	struct group *group = table;

	HASH_CLEAR(hh, table);
	while (group) {
		struct group *next = group->hh.next;

		free_table(group->parts);
		measures_clear(&group->measures);
		free(group);
		group = next;
	}
}

static void free_groups(void *object)
{
	struct groups *groups = object;

	free_table(groups->table);
	free(groups);
}

struct groups *groups_new(struct read *read)
{
	struct groups *groups = memory_new(sizeof(*groups));

	result_own(read->result, groups, free_groups);
	return groups;
}

static struct group *group_for(struct groups *groups, struct group **table, const struct group_key *key,
                               const struct rollup_row *row)
{
	unsigned hash =
		((key->parts[0] + 3 * key->parts[1] + 5 * key->parts[2]) * UINT64_C(0x9e3779b97f4a7c15)) >>
		32;
	struct group *group;

	HASH_FIND_BYHASHVALUE(hh, *table, key, sizeof(*key), hash, group);
	if (!group &&
	    (groups->count >= GROUPS_MAX || groups->histogram_bytes >= GROUPS_HISTOGRAM_BYTES_MAX)) {
		groups->truncated = true;
		return NULL;
	}
	if (!group) {
		group = memory_new(sizeof(*group));
		group->key = *key;
		group->series = row->series;
		group->subject = row->subject;
		group->subject_number = row->subject_number;
		group->first_s = row->start_s;
		HASH_ADD_BYHASHVALUE(hh, *table, key, sizeof(*key), hash, group);
		groups->count++;
	}
	if (row->start_s < group->first_s)
		group->first_s = row->start_s;
	if (row->start_s + row->length_s > group->end_s)
		group->end_s = row->start_s + row->length_s;
	return group;
}

void groups_add(struct groups *groups, struct scan *scan, struct group_key key,
                const struct group_key *part_key)
{
	struct group *group = group_for(groups, &groups->table, &key, &scan->row);

	if (!group)
		return;

	const struct histogram *latency = &group->measures.totals.latency;
	uint32_t length = latency->length;

	if (groups->without_histograms)
		scan_merge_figures(scan, &group->measures);
	else
		scan_merge(scan, &group->measures);
	groups->histogram_bytes += (latency->length - length) * sizeof(*latency->buckets);

	struct group *part = part_key ? group_for(groups, &group->parts, part_key, &scan->row) : NULL;

	if (part)
		scan_merge_figures(scan, &part->measures);
}

/* Equals keep one order from read to read. */
static int by_key(const struct group *a, const struct group *b)
{
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

int groups_by_count(const struct group *a, const struct group *b)
{
	int order = compare_descending(a->measures.totals.count, b->measures.totals.count);

	return order ? order : by_key(a, b);
}

int groups_by_total_time(const struct group *a, const struct group *b)
{
	int order = compare_descending(a->measures.totals.total_us, b->measures.totals.total_us);

	return order ? order : by_key(a, b);
}

size_t groups_rank(struct group **table, group_order *order, size_t limit, bool *truncated)
{
	size_t count = HASH_COUNT(*table);

	HASH_SORT(*table, order);
	if (count <= limit)
		return count;
	*truncated = true;
	return limit;
}
