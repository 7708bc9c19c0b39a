/* The tables, how a database gets from any earlier version of them to this one, and how their data ages. */
#pragma once

#include "storage/clickhouse/connection.h"

struct table_definition {
	const char *name;
	const char *columns;
	const char *engine; /* without "Replicated" */
	const char *time_s; /* its partitions are the days of this; NULL if it has none */
	const char *key;
	int granularity;
	const char *sharding; /* rows that agree in this must be on one shard */
};

struct added_column {
	const char *table;
	const char *name;
	const char *type;
};

/*
 * All that a step does must be harmless to do again: many nodes migrate at once, and any may die halfway. It
 * may only add, since nodes of the older version go on writing.
 */
struct migration {
	const struct table_definition *tables;
	size_t table_count;
	const struct added_column *columns;
	size_t column_count;
};

/* A database's version is the number of migrations that it has had. */
struct fleet_schema {
	const struct migration *migrations;
	int version;
};

extern const struct fleet_schema current_fleet_schema;

/* Applies those that are missing, and makes the database if there is none. */
void fleet_schema_migrate(struct connection *connection, const struct fleet_schema *schema);

/* Unless one was set, the fleet's data is kept for this long. */
#define DEFAULT_RETENTION_S (14 * INT64_C(86400))

/*
 * Sets the retention, unless `wanted_s` is 0; one that was set before is replaced only if it `insists`.
 * Returns the start of the first day that is kept, by both the server's clock and ours.
 */
int64_t fleet_schema_retain(struct connection *connection, int64_t wanted_s, bool insists);
void fleet_schema_drop_before(struct connection *connection, const struct fleet_schema *schema,
                              int64_t first_s);
