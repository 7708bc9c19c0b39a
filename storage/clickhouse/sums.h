/*
 * The tables of sums, one for each kind of rollup. Rows with the same key add up.
 *
 * What a node sends goes into its table several times over, in one insert: in scopes that leave out the node
 * or the endpoint, and in periods of several lengths. So a read over a fleet takes about as many rows as one
 * over a node.
 */
#pragma once

#include "storage/clickhouse/connection.h"
#include "storage/rollup.h"

/* Stored by number: a bit for each thing that rows tell apart, besides service, version and namespace. */
enum scope {
	SCOPE_SERVICE = 0,
	SCOPE_ENDPOINT = 1,
	SCOPE_NODE = 2, /* and the pod */
	SCOPE_ALL = SCOPE_ENDPOINT | SCOPE_NODE,
	SCOPE_COUNT,
};

/* Stored by number. Each of the first four has all that the first has. */
enum tier {
	TIER_MINUTE,
	TIER_10_MINUTES,
	TIER_HOUR,
	TIER_6_HOURS,
	TIER_LONE_HOUR, /* what a node no longer had by the minute when it could send it. No other tier has it
	                 */
	TIER_COUNT,
};

int64_t tier_length_s(enum tier tier);

/* The ids of texts, 0 for none. */
struct labels {
	uint64_t service;
	uint64_t version;
	uint64_t namespace;
	uint64_t pod;
	uint64_t endpoint;
};

#define LABEL_COLUMNS "service, version, namespace, pod, endpoint"

struct labels labels_of(const struct series *series);
void labels_put(struct encoder *rows, const struct labels *labels);
struct labels labels_take(struct decoder *rows);

struct figure {
	const char *column;
	size_t offset;   /* in struct measures */
	bool is_highest; /* else a sum */
};

struct sums_table {
	const char *name;
	unsigned tiers[SCOPE_COUNT]; /* a set of 1 << TIER_x for each scope; empty if the scope is not kept */
	const struct figure *figures;
	size_t figure_count;
	bool has_histogram;
};

const struct sums_table *sums_table(enum rollup_kind kind);

static inline int64_t *figure_in(const struct measures *measures, const struct figure *figure)
{
	return (int64_t *)((char *)measures + figure->offset);
}

/* The columns of the measures, each after a comma: for an insert, and summed over a group. */
void sums_add_columns(struct sql *sql, const struct sums_table *table);
void sums_add_aggregates(struct sql *sql, const struct sums_table *table, bool with_histogram);
void sums_put_measures(struct encoder *rows, const struct sums_table *table, const struct measures *measures);
/* Takes what sums_add_aggregates() asked for, into zeroed measures. */
void sums_take_measures(struct decoder *rows, const struct sums_table *table, bool with_histogram,
                        struct measures *measures);
