#include "storage/clickhouse/schema.h"

#include <errno.h>

#include "common/memory.h"
#include "storage/rollup.h"

static void create_table(struct connection *connection, const struct table_definition *table)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = %s", table->name, table->columns,
	        table->engine);
	if (table->time_s)
		sql_add(&sql, " PARTITION BY intDiv(%s, %d)", table->time_s, DAY_S);
	sql_add(&sql, " ORDER BY (%s) SETTINGS index_granularity = %d", table->key, table->granularity);
	connection_run(connection, &sql);
}

static void run(struct connection *connection, const char *statement)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "%s", statement);
	connection_run(connection, &sql);
}

static int64_t number(struct connection *connection, const char *statement)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "%s", statement);
	return connection_number(connection, &sql);
}

static void set(struct connection *connection, const char *name, int64_t value)
{
	CLEANUP(encoder_clear) struct encoder row = {0};

	put_string(&row, name, strlen(name));
	put_number(&row, value);
	connection_insert(connection, "settings (name, value)", &row);
}

/* Whether the last statement found no table or no database, which is then no failure. */
static bool found_nothing(struct connection *connection)
{
	if (connection->failure != -ENODATA)
		return false;
	connection_begin(connection, connection->deadline_ns);
	return true;
}

void fleet_schema_migrate(struct connection *connection, const struct fleet_schema *schema)
{
	int64_t version = number(connection, "SELECT max(value) FROM settings WHERE name = 'schema'");

	/* A user may have the right to make tables in a database, and not that to make one. */
	if (found_nothing(connection)) {
		number(connection, "SELECT toInt64(1)");
		if (found_nothing(connection))
			connection_create_database(connection);
	}
	for (; version >= 0 && version < schema->version && !connection->failure; version++) {
		const struct migration *migration = &schema->migrations[version];

		for (size_t i = 0; i < migration->table_count; i++)
			create_table(connection, &migration->tables[i]);
		for (const char *const *statement = migration->statements; statement && *statement;
		     statement++)
			run(connection, *statement);
		set(connection, "schema", version + 1);
	}
}

static void drop_days(struct connection *connection, const struct table_definition *table, int64_t first_day)
{
	CLEANUP(sql_clear) struct sql sql = {0};
	CLEANUP(freep) int64_t *days = NULL;
	size_t count = 0;

	/* A table that is spread over a cluster has no parts here. Its shards have a TTL instead. */
	sql_add(&sql,
	        "SELECT DISTINCT toInt64OrZero(partition) AS day FROM system.parts"
	        " WHERE database = currentDatabase() AND table = '%s' AND active AND day < %" PRId64,
	        table->name, first_day);
	for (struct decoder rows = connection_select(connection, &sql); connection_next(connection, &rows);)
		*ARRAY_APPEND(days, count) = (int64_t)take_number(&rows);
	for (size_t i = 0; i < count; i++) {
		sql_clear(&sql);
		sql_add(&sql, "ALTER TABLE %s DROP PARTITION %" PRId64, table->name, days[i]);
		connection_run(connection, &sql);
	}
}

int64_t fleet_schema_expire(struct connection *connection, const struct fleet_schema *schema,
                            int64_t new_retention_s)
{
	int64_t retention_s =
		number(connection, "SELECT argMax(value, set_s) FROM settings WHERE name = 'retention_s'");

	if (new_retention_s && new_retention_s != retention_s) {
		set(connection, "retention_s", new_retention_s);
		retention_s = new_retention_s;
	}

	int64_t now_s = number(connection, "SELECT toInt64(now())");
	int64_t first_s = period_start(now_s - (retention_s > 0 ? retention_s : DEFAULT_RETENTION_S), DAY_S);

	for (const struct migration *step = schema->migrations; step < schema->migrations + schema->version;
	     step++) {
		for (size_t i = 0; i < step->table_count; i++) {
			if (step->tables[i].time_s)
				drop_days(connection, &step->tables[i], first_s / DAY_S);
		}
	}
	return first_s;
}
