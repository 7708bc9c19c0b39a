/* A reader's connection, and what begins and ends each read. */
#include <errno.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/read.h"

struct fleet_reader {
	struct reader reader;
	struct connection connection;
};

void fleet_read_begin(struct fleet_read *read, struct reader *reader, const struct filter *filter,
                      void *result)
{
	*read = (struct fleet_read){
		.reader = reader,
		.connection = &((struct fleet_reader *)reader)->connection,
		.filter = *filter,
		.result = result,
		.glossary = glossary_new(),
	};
	connection_begin(read->connection, filter->deadline_ns);
	if (filter->node)
		nodes_find_sources(read);
}

int fleet_read_end(struct fleet_read *read)
{
	int error = read->connection->failure;

	free(read->sources);
	if (read->result)
		result_own(read->result, read->glossary, glossary_free);
	else
		glossary_free(read->glossary);
	if (error)
		reader_fail(read->reader, error, read->connection->message);
	/* The last answer may be large. */
	connection_begin(read->connection, 0);
	return error == -ENODATA ? -EBUSY : error;
}

uint64_t fleet_read_take_name(struct fleet_read *read, struct decoder *rows)
{
	uint64_t id = take_number(rows);

	glossary_want(read->glossary, id);
	return id;
}

const char *fleet_read_chars(struct fleet_read *read, uint64_t id)
{
	return text_chars(glossary_text(read->glossary, id));
}

static void widen_usage(struct fleet_read *read, enum rollup_kind kind, struct store_usage *usage)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "SELECT minMerge(first_minute_s), maxMerge(last_minute_s)");
	select_rows(&sql, read, (struct selection){.kind = kind});
	sql_add(&sql, " GROUP BY scope");
	FOR_EACH_ROW(rows, read, &sql) {
		int64_t oldest_s = (int64_t)take_number(&rows);
		int64_t newest_s = (int64_t)take_number(&rows) + MINUTE_S;

		usage->oldest_unix_s = usage->newest_unix_s ? MIN(usage->oldest_unix_s, oldest_s) : oldest_s;
		usage->newest_unix_s = MAX(usage->newest_unix_s, newest_s);
	}
}

static int64_t oldest_request_us(struct fleet_read *read, int64_t before_us)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "SELECT min(end_us) FROM requests WHERE end_us < %" PRId64, before_us);
	return connection_number(read->connection, &sql);
}

static int fleet_usage(struct reader *reader, int64_t deadline_ns, struct store_usage *ret)
{
	static const enum rollup_kind kinds[] = {ROLLUP_REQUESTS, ROLLUP_POOL, ROLLUP_LOSS};
	struct filter all = {.to_unix_us = INT64_MAX / 2, .deadline_ns = deadline_ns};
	CLEANUP(sql_clear) struct sql sql = {0};
	struct fleet_read read;

	fleet_read_begin(&read, reader, &all, NULL);
	/* A cluster's size is unknown: each server lists only its own parts. */
	sql_add(&sql, "SELECT sum(bytes_on_disk) FROM system.parts"
	              " WHERE database = currentDatabase() AND active AND table NOT LIKE '%%local'");
	ret->size_bytes = connection_number(read.connection, &sql);
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
		widen_usage(&read, kinds[i], ret);

	/* It is mostly found without going through all requests. */
	int64_t oldest_us = oldest_request_us(&read, (ret->oldest_unix_s + HOUR_S) * US_PER_S);

	ret->oldest_request_unix_s = (oldest_us ? oldest_us : oldest_request_us(&read, INT64_MAX)) / US_PER_S;
	return fleet_read_end(&read);
}

static void free_reader(struct reader *reader)
{
	connection_close(&((struct fleet_reader *)reader)->connection);
	free(reader);
}

static const struct reader_operations operations = {
	.free = free_reader,
	.endpoints = fleet_endpoints,
	.queries = fleet_queries,
	.requests = fleet_requests,
	.request = fleet_request,
	.profile = fleet_profile,
	.timeseries = fleet_timeseries,
	.pools = fleet_pools,
	.failures = fleet_failures,
	.findings = fleet_findings,
	.losses = fleet_losses,
	.services = fleet_services,
	.nodes = fleet_nodes,
	.usage = fleet_usage,
};

int clickhouse_reader_open(const struct clickhouse_config *config, struct reader **ret)
{
	struct fleet_reader *reader = memory_new(sizeof(*reader));
	int error = connection_open(&reader->connection, config);

	reader->reader.operations = &operations;
	if (error) {
		free_reader(&reader->reader);
		return error;
	}
	*ret = &reader->reader;
	return 0;
}
