/* The reads whose rows the engine ranks: endpoints, queries, failures, findings and losses. */
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/read.h"

#define KEYS_MAX 3
/* Statements can be long, so names are loaded for this many rows at a time. */
#define ROWS_PER_LOAD 250

struct group {
	uint64_t keys[KEYS_MAX];
	struct measures measures;
};

/* Freed with the read's result. */
struct ranking {
	struct group *groups;
	size_t count; /* that are shown */
	size_t read_count;
	bool truncated;
};

static void free_ranking(void *object)
{
	struct ranking *ranking = object;

	for (size_t i = 0; i < ranking->read_count; i++)
		measures_clear(&ranking->groups[i].measures);
	free(ranking->groups);
	free(ranking);
}

struct grouping {
	struct selection selection;
	const char *keys;
	size_t key_count;
	const char *rank; /* the column by whose sum they are ranked */
	const char
		*extra; /* an aggregate that follows the keys, and is counted as the last of them; or NULL */
};

/* The heaviest groups, with their keys' names loaded. With `extra`, only that one's. */
static struct ranking *rank(struct fleet_read *read, struct grouping grouping)
{
	const struct sums_table *table = sums_table(grouping.selection.kind);
	struct ranking *ranking = memory_new(sizeof(*ranking));
	CLEANUP(freep)
	char *keys = memory_printf("%s%s%s", grouping.keys, grouping.extra ? ", " : "",
	                           grouping.extra ? grouping.extra : "");
	CLEANUP(sql_clear) struct sql sql = {0};
	size_t wanted = read->filter.limit;
	size_t histogram_bytes = 0;

	result_own(read->result, ranking, free_ranking);
	select_sums(&sql, read, grouping.selection, keys);
	sql_add(&sql, " GROUP BY %s ORDER BY sum(%s) DESC, %s LIMIT %zu", grouping.keys, grouping.rank,
	        grouping.keys, read->filter.limit + 1);
	FOR_EACH_ROW(rows, read, &sql) {
		struct group *group = ARRAY_APPEND(ranking->groups, ranking->read_count);

		for (size_t i = 0; i < grouping.key_count; i++)
			group->keys[i] = take_number(&rows);
		sums_take_measures(&rows, table, grouping.selection.with_histogram, &group->measures);
		histogram_bytes += group->measures.totals.latency.length * sizeof(int64_t);
		/* The last row that is read only tells that the list is cut. */
		if ((histogram_bytes >= GROUPS_HISTOGRAM_BYTES_MAX || ranking->read_count > wanted) &&
		    rows.left > 0) {
			wanted = ranking->read_count - 1;
			break;
		}
	}
	wanted = MIN(wanted, ranking->read_count);
	while (ranking->count < wanted && glossary_size_bytes(read->glossary) < GLOSSARY_BYTES_MAX) {
		size_t end = MIN(ranking->count + ROWS_PER_LOAD, wanted);

		for (; ranking->count < end; ranking->count++) {
			for (size_t i = grouping.extra ? grouping.key_count - 1 : 0; i < grouping.key_count;
			     i++)
				glossary_want(read->glossary, ranking->groups[ranking->count].keys[i]);
		}
		glossary_load(read->glossary, read->connection);
	}
	ranking->truncated = ranking->count < ranking->read_count;
	return ranking;
}

/* Gives the list a row for each group that is shown. */
#define START_LIST(list, ranking) \
	do { \
		(list)->truncated = (ranking)->truncated; \
		(list)->count = (ranking)->count; \
		(list)->rows = result_array(list, (list)->count, sizeof(*(list)->rows)); \
	} while (0)

static const char *name_of(struct fleet_read *read, uint64_t id)
{
	return text_chars_or_empty(glossary_text(read->glossary, id));
}

int fleet_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list *list)
{
	struct selection selection = {ROLLUP_REQUESTS, SCOPE_ENDPOINT, .with_histogram = true};
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, list);

	struct ranking *ranking =
		rank(&read, (struct grouping){selection, "service, endpoint", 2, "total_us", NULL});

	START_LIST(list, ranking);
	for (size_t i = 0; i < list->count; i++) {
		const struct group *group = &ranking->groups[i];

		list->rows[i] = (struct endpoint_row){name_of(&read, group->keys[0]),
		                                      name_of(&read, group->keys[1]), group->measures.totals};
	}
	return fleet_read_end(&read);
}

/* One of the things that a shown group is made of. */
struct share {
	uint64_t group; /* its first key */
	uint64_t keys[2];
	int64_t count;
	int64_t total_us;
};

/* By group, and then by count. */
struct shares {
	struct share *items;
	size_t count;
};

/* The condition that a column has the first key of a shown group. There must be one. */
static void select_shown(struct sql *sql, const struct ranking *ranking, const char *column)
{
	CLEANUP(freep) uint64_t *ids = memory_resize(NULL, ranking->count, sizeof(*ids));

	for (size_t i = 0; i < ranking->count; i++)
		ids[i] = ranking->groups[i].keys[0];
	sql_add(sql, " AND %s IN ", column);
	sql_add_ids(sql, ids, ranking->count);
}

/* The statement yields a share's members, and its keys are names. Freed with the result. */
static struct shares read_shares(struct fleet_read *read, const struct sql *sql)
{
	struct shares shares = {0};

	FOR_EACH_ROW(rows, read, sql) {
		struct share *share = ARRAY_APPEND(shares.items, shares.count);

		share->group = take_number(&rows);
		share->keys[0] = fleet_read_take_name(read, &rows);
		share->keys[1] = fleet_read_take_name(read, &rows);
		share->count = (int64_t)take_number(&rows);
		share->total_us = (int64_t)take_number(&rows);
	}
	result_own(read->result, shares.items, free);
	glossary_load(read->glossary, read->connection);
	return shares;
}

static struct shares shares_of(struct shares all, uint64_t group)
{
	size_t first = 0;
	size_t count = 0;

	for (size_t end = all.count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (all.items[middle].group < group)
			first = middle + 1;
		else
			end = middle;
	}
	while (first + count < all.count && all.items[first + count].group == group)
		count++;
	return (struct shares){count ? all.items + first : NULL, count};
}

static struct shares read_callers(struct fleet_read *read, const struct ranking *ranking)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	if (ranking->count == 0)
		return (struct shares){0};
	sql_add(&sql, "SELECT query, subject, toUInt64(0), sum(count), sum(total_us)");
	select_rows(&sql, read, (struct selection){.kind = ROLLUP_QUERY});
	select_shown(&sql, ranking, "query");
	/* One more may be the unknown caller, and another tells that they are cut. */
	sql_add(&sql, " GROUP BY query, subject ORDER BY query, sum(count) DESC, subject LIMIT %d BY query",
	        QUERY_CALLERS_MAX + 2);
	return read_shares(read, &sql);
}

static void fill_callers(struct fleet_read *read, struct query_row *row, struct shares callers)
{
	row->callers = result_array(read->result, callers.count, sizeof(*row->callers));
	for (size_t i = 0; i < callers.count; i++) {
		const struct share *caller = &callers.items[i];
		struct frame place = glossary_subject(read->glossary, caller->keys[0]).place;

		if (place.function && row->caller_count == QUERY_CALLERS_MAX)
			row->callers_truncated = true;
		else if (place.function)
			row->callers[row->caller_count++] =
				(struct caller_row){place, caller->count, caller->total_us};
	}
}

int fleet_queries(struct reader *reader, const struct filter *filter, struct query_list *list)
{
	struct selection selection = {ROLLUP_QUERY, .with_histogram = true};
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, list);

	struct ranking *ranking =
		rank(&read, (struct grouping){selection, "query", 2, "total_us", "any(subject)"});
	struct shares callers = read_callers(&read, ranking);

	START_LIST(list, ranking);
	for (size_t i = 0; i < list->count; i++) {
		const struct group *group = &ranking->groups[i];
		struct subject subject = glossary_subject(read.glossary, group->keys[1]);

		list->rows[i] = (struct query_row){
			.id = group->keys[0],
			.system = text_chars_or_empty(subject.system),
			.text = text_chars_or_empty(subject.statement),
			.totals = group->measures.totals,
		};
		fill_callers(&read, &list->rows[i], shares_of(callers, group->keys[0]));
	}
	return fleet_read_end(&read);
}

static struct shares read_failing_endpoints(struct fleet_read *read, struct ranking *ranking)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	if (ranking->count == 0)
		return (struct shares){0};
	sql_add(&sql, "SELECT * FROM (SELECT subject, service, endpoint, sum(count) AS failures, toInt64(0) "
	              "AS none");
	select_rows(&sql, read, (struct selection){.kind = ROLLUP_FAILURE, .scope = SCOPE_ENDPOINT});
	select_shown(&sql, ranking, "subject");
	sql_add(&sql,
	        " GROUP BY subject, service, endpoint ORDER BY failures DESC LIMIT %d)"
	        " ORDER BY subject, failures DESC, service, endpoint",
	        GROUPS_MAX);

	struct shares shares = read_shares(read, &sql);

	ranking->truncated |= shares.count == GROUPS_MAX;
	return shares;
}

/* The id of each failure's latest request, as a share's count. `times` is a condition on its end. */
static struct shares read_examples_at(struct fleet_read *read, const struct ranking *ranking,
                                      const struct sql *times)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql,
	        "SELECT failure, toUInt64(0) AS a, toUInt64(0) AS b, argMax(id, end_us), max(end_us) FROM "
	        "requests"
	        " WHERE failed = 1 AND %s",
	        sql_chars(times));
	select_labels(&sql, read);
	select_shown(&sql, ranking, "failure");
	sql_add(&sql, " GROUP BY failure ORDER BY failure");
	return read_shares(read, &sql);
}

static struct shares read_examples(struct fleet_read *read, const struct ranking *ranking)
{
	CLEANUP(sql_clear) struct sql times = {0};
	int64_t last_unix_us = 0;

	if (ranking->count == 0)
		return (struct shares){0};
	for (size_t i = 0; i < ranking->count; i++) {
		sql_add(&times, "%s%" PRId64, i ? "," : "end_us IN (",
		        ranking->groups[i].measures.last_unix_us);
		last_unix_us = MAX(last_unix_us, ranking->groups[i].measures.last_unix_us);
	}
	sql_add(&times, ")");
	/* Mostly the last of each was kept, and the index finds those. */
	if (ranking->count <= ROWS_PER_LOAD) {
		struct shares examples = read_examples_at(read, ranking, &times);

		if (examples.count == ranking->count)
			return examples;
	}
	sql_clear(&times);
	sql_add(&times, "end_us >= %" PRId64 " AND end_us <= %" PRId64,
	        period_start(read->filter.from_unix_us, MINUTE_S * US_PER_S), last_unix_us);
	return read_examples_at(read, ranking, &times);
}

static void fill_failure(struct fleet_read *read, struct failure_row *row, const struct group *group,
                         struct shares endpoints)
{
	struct subject subject = glossary_subject(read->glossary, group->keys[0]);

	*row = (struct failure_row){
		.class = text_chars_or_empty(subject.label),
		.file = text_chars(subject.place.file),
		.line = subject.place.line,
		.count = group->measures.totals.count,
		.last_unix_us = group->measures.last_unix_us,
		.endpoints = result_array(read->result, endpoints.count, sizeof(*row->endpoints)),
		.endpoint_count = endpoints.count,
	};
	for (size_t i = 0; i < endpoints.count; i++) {
		const struct share *share = &endpoints.items[i];

		row->endpoints[i] = (struct failure_endpoint){name_of(read, share->keys[0]),
		                                              name_of(read, share->keys[1]), share->count};
	}
}

int fleet_failures(struct reader *reader, const struct filter *filter, struct failure_list *list)
{
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, list);

	struct ranking *ranking =
		rank(&read, (struct grouping){{.kind = ROLLUP_FAILURE}, "subject", 1, "count", NULL});
	struct shares endpoints = read_failing_endpoints(&read, ranking);
	struct shares examples = read_examples(&read, ranking);

	START_LIST(list, ranking);
	for (size_t i = 0; i < list->count; i++) {
		const struct group *group = &ranking->groups[i];
		struct shares example = shares_of(examples, group->keys[0]);

		fill_failure(&read, &list->rows[i], group, shares_of(endpoints, group->keys[0]));
		list->rows[i].request_id = example.count ? example.items->count : 0;
	}
	return fleet_read_end(&read);
}

int fleet_findings(struct reader *reader, const struct filter *filter, struct finding_list *list)
{
	struct selection selection = {.kind = ROLLUP_FINDING, .scope = SCOPE_ENDPOINT};
	struct fleet_read read;

	fleet_read_begin(&read, reader, filter, list);

	struct ranking *ranking =
		rank(&read, (struct grouping){selection, "service, endpoint, subject", 3, "total_us", NULL});

	START_LIST(list, ranking);
	for (size_t i = 0; i < list->count; i++) {
		const struct group *group = &ranking->groups[i];
		struct subject subject = glossary_subject(read.glossary, group->keys[2]);

		list->rows[i] = finding_row_of(&subject, &group->measures);
		list->rows[i].service = name_of(&read, group->keys[0]);
		list->rows[i].endpoint = name_of(&read, group->keys[1]);
	}
	return fleet_read_end(&read);
}

int fleet_losses(struct reader *reader, const struct filter *filter, struct loss_list *list)
{
	struct filter unlabelled = {
		.from_unix_us = filter->from_unix_us,
		.to_unix_us = filter->to_unix_us,
		.node = filter->node,
		.limit = filter->limit,
		.deadline_ns = filter->deadline_ns,
	};
	struct fleet_read read;

	fleet_read_begin(&read, reader, &unlabelled, list);

	struct ranking *ranking =
		rank(&read, (struct grouping){{.kind = ROLLUP_LOSS}, "subject", 1, "count", NULL});

	START_LIST(list, ranking);
	for (size_t i = 0; i < list->count; i++) {
		const struct group *group = &ranking->groups[i];

		list->rows[i] = (struct loss_row){
			text_chars_or_empty(glossary_subject(read.glossary, group->keys[0]).label),
			group->measures.totals.count};
	}
	return fleet_read_end(&read);
}
