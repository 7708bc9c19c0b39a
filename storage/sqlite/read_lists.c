/* The reads that rank groups of rollups. */
#include <string.h>

#include "common/clock.h"
#include "storage/sqlite/read.h"

/* Ranks the groups, and gives the list a row for each that is shown. */
#define START_LIST(list, groups, order, limit) \
	do { \
		(list)->truncated = (groups)->truncated; \
		(list)->count = groups_rank(&(groups)->table, order, limit, &(list)->truncated); \
		(list)->rows = result_array(list, (list)->count, sizeof(*(list)->rows)); \
	} while (0)

static struct group_key endpoint_key(const struct series *series)
{
	return (struct group_key){{text_id(series->service), text_id(series->endpoint)}};
}

int read_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	for (scan_start(&scan, &read, ROLLUP_REQUESTS); scan_next(&scan);)
		groups_add(groups, &scan, endpoint_key(scan.row.series), NULL);
	START_LIST(list, groups, groups_by_total_time, filter->limit);

	const struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next) {
		list->rows[i] = (struct endpoint_row){
			.service = text_chars_or_empty(group->series->service),
			.name = text_chars_or_empty(group->series->endpoint),
			.totals = group->measures.totals,
		};
	}
	return read_end(&read);
}

static void fill_query(struct query_list *list, struct query_row *row, struct group *group)
{
	row->id = group->key.parts[0];
	row->system = text_chars_or_empty(group->subject->system);
	row->text = text_chars_or_empty(group->subject->statement);
	row->totals = group->measures.totals;
	row->caller_count =
		groups_rank(&group->parts, groups_by_count, QUERY_CALLERS_MAX, &row->callers_truncated);
	row->callers = result_array(list, row->caller_count, sizeof(*row->callers));

	const struct group *part = group->parts;

	for (size_t i = 0; i < row->caller_count; i++, part = part->hh.next) {
		const struct totals *totals = &part->measures.totals;

		row->callers[i] = (struct caller_row){part->subject->place, totals->count, totals->total_us};
	}
}

int read_queries(struct reader *reader, const struct filter *filter, struct query_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	for (scan_start_totals(&scan, &read, ROLLUP_QUERY); scan_next(&scan);) {
		const struct subject *subject = scan.row.subject;
		struct group_key query = {{scan.row.query_id}};
		struct group_key caller = {{scan.row.subject_number}};

		groups_add(groups, &scan, query, subject->place.function ? &caller : NULL);
	}
	START_LIST(list, groups, groups_by_total_time, filter->limit);

	struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next)
		fill_query(list, &list->rows[i], group);
	return read_end(&read);
}

static void fill_failure(struct read *read, struct failure_row *row, struct group *group)
{
	bool truncated = false;

	row->class = text_chars_or_empty(group->subject->label);
	row->file = text_chars(group->subject->place.file);
	row->line = group->subject->place.line;
	row->count = group->measures.totals.count;
	row->last_unix_us = group->measures.last_unix_us;
	row->request_id = QUERY_NUMBER(read->database, 0,
	                               "SELECT id FROM requests INDEXED BY requests_by_failure"
	                               " WHERE failure != 0 AND failure = ? AND end_us BETWEEN ? AND ?"
	                               " AND wanted(series) ORDER BY end_us DESC LIMIT 1",
	                               NUMBER(group->subject_number), NUMBER(group->first_s * US_PER_S),
	                               NUMBER(row->last_unix_us));
	row->endpoint_count = groups_rank(&group->parts, groups_by_count, SIZE_MAX, &truncated);
	row->endpoints = result_array(read->result, row->endpoint_count, sizeof(*row->endpoints));

	const struct group *part = group->parts;

	for (size_t i = 0; i < row->endpoint_count; i++, part = part->hh.next) {
		row->endpoints[i] = (struct failure_endpoint){
			.service = text_chars_or_empty(part->series->service),
			.name = text_chars_or_empty(part->series->endpoint),
			.count = part->measures.totals.count,
		};
	}
}

int read_failures(struct reader *reader, const struct filter *filter, struct failure_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	for (scan_start(&scan, &read, ROLLUP_FAILURE); scan_next(&scan);) {
		struct group_key endpoint = endpoint_key(scan.row.series);

		groups_add(groups, &scan, (struct group_key){{scan.row.subject_number}}, &endpoint);
	}
	START_LIST(list, groups, groups_by_count, filter->limit);

	struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next)
		fill_failure(&read, &list->rows[i], group);
	return read_end(&read);
}

int read_findings(struct reader *reader, const struct filter *filter, struct finding_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	for (scan_start(&scan, &read, ROLLUP_FINDING); scan_next(&scan);) {
		struct group_key key = endpoint_key(scan.row.series);

		key.parts[2] = scan.row.subject_number;
		groups_add(groups, &scan, key, NULL);
	}
	START_LIST(list, groups, groups_by_total_time, filter->limit);

	const struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next) {
		list->rows[i] = finding_row_of(group->subject, &group->measures);
		list->rows[i].service = text_chars_or_empty(group->series->service);
		list->rows[i].endpoint = text_chars_or_empty(group->series->endpoint);
	}
	return read_end(&read);
}

int read_losses(struct reader *reader, const struct filter *filter, struct loss_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	for (scan_start(&scan, &read, ROLLUP_LOSS); scan_next(&scan);)
		groups_add(groups, &scan, (struct group_key){{scan.row.subject_number}}, NULL);
	START_LIST(list, groups, groups_by_count, filter->limit);

	const struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next)
		list->rows[i] = (struct loss_row){text_chars_or_empty(group->subject->label),
		                                  group->measures.totals.count};
	return read_end(&read);
}

static int by_service_and_age(const struct group *a, const struct group *b)
{
	int order = strcmp(text_chars_or_empty(a->series->service), text_chars_or_empty(b->series->service));

	if (!order)
		order = compare_descending(b->first_s, a->first_s);
	/* Of two versions that began in one rollup, the newer is the one that outlasts the other. */
	return order ? order : compare_descending(b->measures.last_unix_us, a->measures.last_unix_us);
}

int read_services(struct reader *reader, const struct filter *filter, struct service_list *list)
{
	static const enum rollup_kind kinds[] = {ROLLUP_REQUESTS, ROLLUP_POOL};
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);

	struct groups *groups = groups_new(&read);

	groups->without_histograms = true;
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		for (scan_start_totals(&scan, &read, kinds[i]); scan_next(&scan);) {
			const struct series *series = scan.row.series;
			uint64_t pod = filter->by_pod ? text_id(series->pod) : 0;
			struct group_key key = {{text_id(series->service), text_id(series->version) ^ pod}};

			groups_add(groups, &scan, key, NULL);
		}
	}
	START_LIST(list, groups, by_service_and_age, filter->limit);

	const struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next) {
		list->rows[i] = (struct service_row){
			.service = text_chars_or_empty(group->series->service),
			.version = text_chars(group->series->version),
			.namespace = text_chars(group->series->namespace),
			.pod = filter->by_pod ? text_chars(group->series->pod) : NULL,
			.request_count = group->measures.totals.count,
			.first_unix_s = group->first_s,
			.last_unix_s = group->end_s,
		};
	}
	return read_end(&read);
}

static int oldest_first(const struct group *a, const struct group *b)
{
	int order = compare_descending(b->key.parts[0], a->key.parts[0]);

	return order ? order : compare_descending(b->measures.last_unix_us, a->measures.last_unix_us);
}

/* A step has a part for each trouble that it saw. */
static void fill_pool(struct pool_list *list, struct pool_row *row, struct group *group)
{
	bool truncated = false;
	size_t part_count = groups_rank(&group->parts, oldest_first, SIZE_MAX, &truncated);
	struct pool_point *point = NULL;
	struct measures sum = {0};

	row->service = text_chars_or_empty(group->series->service);
	row->points = result_array(list, part_count, sizeof(*row->points));
	for (const struct group *part = group->parts; part; part = part->hh.next) {
		int64_t start_s = part->key.parts[0];

		if (!point || point->start_unix_s != start_s) {
			point = &row->points[row->count++];
			point->start_unix_s = start_s;
			measures_clear(&sum);
		}
		measures_merge(&sum, &part->measures);
		point->busy = sum.busy;
		point->idle = sum.idle;
		point->queued = sum.queued;
		if (part->subject->label)
			point->trouble = part->subject->label->chars;
	}
}

int read_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list *list)
{
	struct read read;
	struct scan scan;

	read_begin(&read, reader, filter, list);
	read.filter.endpoint = NULL;
	list->step_s = scan_step_s(&read, ROLLUP_POOL, step_s);

	struct groups *groups = groups_new(&read);

	for (scan_start_by_step(&scan, &read, ROLLUP_POOL, list->step_s); scan_next(&scan);) {
		struct group_key step = {
			{period_start(scan.row.start_s, list->step_s), scan.row.subject_number}};

		groups_add(groups, &scan, (struct group_key){{text_id(scan.row.series->service)}}, &step);
	}
	START_LIST(list, groups, by_service_and_age, filter->limit);

	struct group *group = groups->table;

	for (size_t i = 0; i < list->count; i++, group = group->hh.next)
		fill_pool(list, &list->rows[i], group);
	return read_end(&read);
}
