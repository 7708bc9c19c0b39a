#include "storage/clickhouse/schema.h"

#include <errno.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/rollup.h"

/* On a cluster, each shard's table has this after its name. The table without it spreads over the shards. */
#define LOCAL "_local"

/* What follows CREATE TABLE or ALTER TABLE. */
static void add_table(struct sql *sql, const struct address *address, const char *name, bool holds_data)
{
	sql_add(sql, "`%s`.%s%s", address->database, name, address->cluster && holds_data ? LOCAL : "");
	if (address->cluster)
		sql_add(sql, " ON CLUSTER `%s`", address->cluster);
}

static void create_database(struct connection *connection)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "CREATE DATABASE IF NOT EXISTS `%s`", connection->address.database);
	if (connection->address.cluster)
		sql_add(&sql, " ON CLUSTER `%s`", connection->address.cluster);
	connection_change_schema(connection, &sql, true);
}

static void create_table(struct connection *connection, const struct table_definition *table)
{
	const struct address *address = &connection->address;
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "CREATE TABLE IF NOT EXISTS ");
	add_table(&sql, address, table->name, true);
	sql_add(&sql, " (%s) ENGINE = %s%s", table->columns, address->cluster ? "Replicated" : "",
	        table->engine);
	if (address->cluster)
		sql_add(&sql, "('/clickhouse/tables/{shard}/%s/%s', '{replica}')", address->database,
		        table->name);
	if (table->time_s)
		sql_add(&sql, " PARTITION BY intDiv(%s, %d)", table->time_s, DAY_S);
	sql_add(&sql, " ORDER BY (%s) SETTINGS index_granularity = %d", table->key, table->granularity);
	connection_change_schema(connection, &sql, true);
	if (!address->cluster)
		return;
	sql_clear(&sql);
	sql_add(&sql, "CREATE TABLE IF NOT EXISTS ");
	add_table(&sql, address, table->name, false);
	sql_add(&sql, " (%s) ENGINE = Distributed('%s', '%s', '%s" LOCAL "', %s)", table->columns,
	        address->cluster, address->database, table->name, table->sharding);
	connection_change_schema(connection, &sql, true);
}

static void add_column(struct connection *connection, const struct added_column *column, bool holds_data)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	/* ClickHouse 18 has no IF NOT EXISTS for this. */
	sql_add(&sql,
	        "SELECT count() FROM system.columns WHERE database = currentDatabase() AND table = '%s%s' "
	        "AND name = '%s'",
	        column->table, connection->address.cluster && holds_data ? LOCAL : "", column->name);
	if (connection_number(connection, &sql))
		return;
	sql_clear(&sql);
	sql_add(&sql, "ALTER TABLE ");
	add_table(&sql, &connection->address, column->table, holds_data);
	sql_add(&sql, " ADD COLUMN %s %s", column->name, column->type);
	connection_change_schema(connection, &sql, true);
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
		if (found_nothing(connection) || connection->address.cluster)
			create_database(connection);
	}
	for (; version >= 0 && version < schema->version && !connection->failure; version++) {
		const struct migration *migration = &schema->migrations[version];

		for (size_t i = 0; i < migration->table_count; i++)
			create_table(connection, &migration->tables[i]);
		for (size_t i = 0; i < migration->column_count; i++) {
			add_column(connection, &migration->columns[i], true);
			add_column(connection, &migration->columns[i], false);
		}
		set(connection, "schema", version + 1);
	}
}

int64_t fleet_schema_retain(struct connection *connection, int64_t wanted_s, bool insists)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	/* A replica that lacked the setting would have data dropped by the default. */
	sql_add(&sql, "SELECT argMax(value, set_s) FROM settings WHERE name = 'retention_s'");

	int64_t retention_s = connection_take_number(connection, connection_select_own(connection, &sql));

	if (wanted_s && wanted_s != retention_s && (insists || retention_s == 0)) {
		set(connection, "retention_s", wanted_s);
		retention_s = wanted_s;
	}

	/* A clock that has jumped ahead would expire everything. It takes two. */
	int64_t server_s = number(connection, "SELECT toInt64(now())");
	int64_t now_s = MAX(MIN(server_s, clock_unix_us() / US_PER_S), 0);

	return period_start(now_s - (retention_s > 0 ? retention_s : DEFAULT_RETENTION_S), DAY_S);
}

static void drop_days(struct connection *connection, const struct table_definition *table, int64_t first_s)
{
	CLEANUP(sql_clear) struct sql sql = {0};
	CLEANUP(freep) int64_t *days = NULL;
	size_t count = 0;

	sql_add(&sql, "SELECT DISTINCT intDiv(%s, %d) AS day FROM %s WHERE intDiv(%s, %d) < %" PRId64,
	        table->time_s, DAY_S, table->name, table->time_s, DAY_S, first_s / DAY_S);
	for (struct decoder rows = connection_select(connection, &sql); connection_next(connection, &rows);)
		*ARRAY_APPEND(days, count) = (int64_t)take_number(&rows);
	for (size_t i = 0; i < count; i++) {
		sql_clear(&sql);
		sql_add(&sql, "ALTER TABLE ");
		add_table(&sql, &connection->address, table->name, true);
		sql_add(&sql, " DROP PARTITION %" PRId64, days[i]);
		connection_change_schema(connection, &sql, false);
	}
}

void fleet_schema_drop_before(struct connection *connection, const struct fleet_schema *schema,
                              int64_t first_s)
{
	/* Last to first, so that names outlast the rows that use them. */
	for (int version = schema->version; version-- > 0;) {
		const struct migration *migration = &schema->migrations[version];

		for (size_t i = migration->table_count; i-- > 0;) {
			if (migration->tables[i].time_s)
				drop_days(connection, &migration->tables[i], first_s);
		}
	}
}
