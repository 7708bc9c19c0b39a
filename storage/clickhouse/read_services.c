/* The reads whose rows are sorted by the service's name, which the engine does not know: services and pools.
 */
#include <sys/param.h>

#include "common/memory.h"
#include "storage/clickhouse/read.h"
#include "storage/clickhouse/tally.h"

/* Of all pools together. The oldest are left out. */
#define POOL_POINTS_MAX 100000

/* Whether those were all. */
static bool tally_services(struct fleet_read *read, enum rollup_kind kind, struct tally *tally)
{
	bool by_pod = read->filter.by_pod;
	CLEANUP(sql_clear) struct sql sql = {0};
	CLEANUP(freep)
	char *keys = memory_printf(
		"service, version, max(namespace), %s, minMerge(first_minute_s), maxMerge(last_minute_s)",
		by_pod ? "pod" : "toUInt64(0)");
	size_t count = 0;

	select_sums(&sql, read,
	            (struct selection){.kind = kind, .scope = by_pod ? SCOPE_NODE : SCOPE_SERVICE}, keys);
	sql_add(&sql, " GROUP BY service, version%s ORDER BY maxMerge(last_minute_s) DESC LIMIT %d",
	        by_pod ? ", pod" : "", GROUPS_MAX);
	FOR_EACH_ROW(rows, read, &sql) {
		struct measures measures = {0};
		struct tally_key key = {0};

		key.labels.service = fleet_read_take_name(read, &rows);
		key.labels.version = fleet_read_take_name(read, &rows);
		key.labels.namespace = fleet_read_take_name(read, &rows);
		key.labels.pod = fleet_read_take_name(read, &rows);

		int64_t first_minute_s = (int64_t)take_number(&rows);
		int64_t last_minute_s = (int64_t)take_number(&rows);

		sums_take_measures(&rows, sums_table(kind), false, &measures);
		tally_widen(tally_add(tally, &key, &measures), first_minute_s, last_minute_s);
		count++;
	}
	return count < GROUPS_MAX;
}

struct aged_service {
	struct service_row row;
	int64_t last_unix_us;
};

static int by_service_and_age(const void *left, const void *right)
{
	const struct aged_service *a = left;
	const struct aged_service *b = right;
	int order = strcmp(a->row.service, b->row.service);

	if (!order)
		order = compare_descending(b->row.first_unix_s, a->row.first_unix_s);
	return order ? order : compare_descending(b->last_unix_us, a->last_unix_us);
}

int fleet_services(struct reader *reader, const struct filter *filter, struct service_list *list)
{
	CLEANUP(tally_clear) struct tally tally = {0};
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, list);
	list->truncated = !tally_services(&read, ROLLUP_REQUESTS, &tally);
	list->truncated |= !tally_services(&read, ROLLUP_POOL, &tally);
	glossary_load(read.glossary, read.connection);

	CLEANUP(freep) struct aged_service *all = memory_new((HASH_COUNT(tally.lines) + 1) * sizeof(*all));
	size_t count = 0;

	TALLY_FOR_EACH(line, &tally) {
		all[count].row = (struct service_row){
			.service =
				text_chars_or_empty(glossary_text(read.glossary, line->key.labels.service)),
			.version = fleet_read_chars(&read, line->key.labels.version),
			.namespace = fleet_read_chars(&read, line->key.labels.namespace),
			.pod = fleet_read_chars(&read, line->key.labels.pod),
			.request_count = line->measures.totals.count,
			.first_unix_s = line->first_minute_s,
			.last_unix_s = line->last_minute_s + MINUTE_S,
		};
		all[count++].last_unix_us = line->measures.last_unix_us;
	}
	qsort(all, count, sizeof(*all), by_service_and_age);
	list->count = MIN(count, filter->limit);
	list->truncated |= count > filter->limit;
	list->rows = result_array(list, list->count, sizeof(*list->rows));
	for (size_t i = 0; i < list->count; i++)
		list->rows[i] = all[i].row;
	return fleet_read_end(&read);
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct pool_row *)left)->service, ((const struct pool_row *)right)->service);
}

static void list_pools(struct fleet_read *read, struct pool_list *list)
{
	CLEANUP(sql_clear) struct sql sql = {0};
	CLEANUP(freep) uint64_t *ids = NULL;
	size_t count = 0;

	sql_add(&sql, "SELECT DISTINCT service");
	select_rows(&sql, read, (struct selection){.kind = ROLLUP_POOL});
	sql_add(&sql, " LIMIT %d", GROUPS_MAX);
	FOR_EACH_ROW(rows, read, &sql)
		*ARRAY_APPEND(ids, count) = fleet_read_take_name(read, &rows);
	glossary_load(read->glossary, read->connection);
	list->rows = result_array(list, count + 1, sizeof(*list->rows));
	for (size_t i = 0; i < count; i++)
		list->rows[i].service = text_chars_or_empty(glossary_text(read->glossary, ids[i]));
	qsort(list->rows, count, sizeof(*list->rows), by_name);
	list->count = MIN(count, read->filter.limit);
	list->truncated = count > list->count;
}

/* What one step of one pool had of one trouble. */
struct pool_part {
	uint64_t service;
	uint64_t subject;
	struct pool_point point;
};

/* Newest first. */
static struct pool_part *read_pool_parts(struct fleet_read *read, struct pool_list *list, size_t *count)
{
	CLEANUP(freep) uint64_t *ids = memory_resize(NULL, list->count, sizeof(*ids));
	CLEANUP(freep)
	char *keys = memory_printf("service, subject, intDiv(start_s, %" PRId64 ") AS step", list->step_s);
	CLEANUP(sql_clear) struct sql sql = {0};
	struct pool_part *parts = NULL;

	for (size_t i = 0; i < list->count; i++)
		ids[i] = id_of_chars(list->rows[i].service);
	select_sums(&sql, read, (struct selection){.kind = ROLLUP_POOL, .step_s = list->step_s}, keys);
	sql_add(&sql, " AND service IN ");
	sql_add_ids(&sql, ids, list->count);
	sql_add(&sql,
	        " GROUP BY service, subject, step ORDER BY step DESC, maxMerge(last_unix_us) DESC LIMIT %d",
	        POOL_POINTS_MAX);
	FOR_EACH_ROW(rows, read, &sql) {
		struct pool_part *part = ARRAY_APPEND(parts, *count);
		struct measures measures = {0};

		part->service = take_number(&rows);
		part->subject = fleet_read_take_name(read, &rows);

		int64_t start_s = (int64_t)(take_number(&rows) * list->step_s);

		sums_take_measures(&rows, sums_table(ROLLUP_POOL), false, &measures);
		part->point =
			(struct pool_point){start_s, measures.busy, measures.idle, measures.queued, NULL};
	}
	list->truncated |= *count == POOL_POINTS_MAX;
	glossary_load(read->glossary, read->connection);
	return parts;
}

static void add_gauge(struct gauge *into, const struct gauge *from)
{
	into->readings = (int64_t)((uint64_t)into->readings + from->readings);
	into->sum = (int64_t)((uint64_t)into->sum + from->sum);
	into->max = MAX(into->max, from->max);
}

static void add_pool_part(struct fleet_read *read, struct pool_row *row, const struct pool_part *part)
{
	const struct text *trouble = glossary_subject(read->glossary, part->subject).label;

	if (row->count == 0 || row->points[row->count - 1].start_unix_s != part->point.start_unix_s)
		ARRAY_APPEND(row->points, row->count)->start_unix_s = part->point.start_unix_s;

	struct pool_point *point = &row->points[row->count - 1];

	add_gauge(&point->busy, &part->point.busy);
	add_gauge(&point->idle, &part->point.idle);
	add_gauge(&point->queued, &part->point.queued);
	if (trouble)
		point->trouble = trouble->chars;
}

int fleet_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list *list)
{
	struct fleet_read read;
	size_t count = 0;

	fleet_read_begin(&read, reader, filter, list);
	read.filter.endpoint = NULL;
	list->step_s = select_step_s(&read, ROLLUP_POOL, step_s);
	list_pools(&read, list);

	CLEANUP(freep) struct pool_part *parts = list->count ? read_pool_parts(&read, list, &count) : NULL;

	while (count-- > 0) {
		struct pool_row wanted = {
			text_chars_or_empty(glossary_text(read.glossary, parts[count].service)), NULL, 0};
		struct pool_row *row = bsearch(&wanted, list->rows, list->count, sizeof(*row), by_name);

		if (row)
			add_pool_part(&read, row, &parts[count]);
	}
	for (size_t i = 0; i < list->count; i++)
		result_own(list, list->rows[i].points, free);
	return fleet_read_end(&read);
}
