/* One read of a fleet's store: a few statements, and the names that were loaded for them. */
#pragma once

#include "storage/clickhouse/glossary.h"
#include "storage/clickhouse/sums.h"
#include "storage/reader_backend.h"

struct fleet_read {
	struct reader *reader;
	struct connection *connection;
	struct filter filter;
	void *result;
	struct glossary *glossary; /* goes to the result, which may therefore point into it */
	uint64_t *sources;         /* of the filter's node */
	size_t source_count;
};

void fleet_read_begin(struct fleet_read *read, struct reader *reader, const struct filter *filter,
                      void *result);
int fleet_read_end(struct fleet_read *read);

/* Runs the statement, and goes through its rows. */
#define FOR_EACH_ROW(rows, read, sql) \
	for (struct decoder rows = connection_select((read)->connection, sql); \
	     connection_next((read)->connection, &(rows));)

/* An id of the next column, which the glossary is to load. */
uint64_t fleet_read_take_name(struct fleet_read *read, struct decoder *rows);
/* Once it has. */
const char *fleet_read_chars(struct fleet_read *read, uint64_t id);

/* Bounds the names in a read's memory. A list or a profile that needs more is cut. */
#define GLOSSARY_BYTES_MAX (8 << 20)

/* What the id of a text that equals these characters is. */
uint64_t id_of_chars(const char *chars);

/* The filter's names and node, each after an AND. */
void select_labels(struct sql *sql, const struct fleet_read *read);

struct selection {
	enum rollup_kind kind;
	enum scope scope; /* what the read tells apart; what the filter needs is added */
	int64_t step_s;   /* if set, each row lies in one step. It must come from select_step_s() */
	bool with_histogram;
};

/* FROM and WHERE, for the rollups that pass the filter. Further conditions may follow, each after an AND. */
void select_rows(struct sql *sql, struct fleet_read *read, struct selection selection);
/* SELECT before that: the keys, and then the sums that sums_take_measures() takes. */
void select_sums(struct sql *sql, struct fleet_read *read, struct selection selection, const char *keys);
int64_t select_step_s(struct fleet_read *read, enum rollup_kind kind, int64_t asked_s);

/* Sets `sources`. */
void nodes_find_sources(struct fleet_read *read);
/* Gives each request the name of the source in the same place. */
void nodes_name_requests(struct fleet_read *read, struct request **requests, const uint64_t *sources,
                         size_t count);

/* The operations. */
int fleet_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list *list);
int fleet_queries(struct reader *reader, const struct filter *filter, struct query_list *list);
int fleet_failures(struct reader *reader, const struct filter *filter, struct failure_list *list);
int fleet_findings(struct reader *reader, const struct filter *filter, struct finding_list *list);
int fleet_losses(struct reader *reader, const struct filter *filter, struct loss_list *list);
int fleet_services(struct reader *reader, const struct filter *filter, struct service_list *list);
int fleet_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list *list);
int fleet_nodes(struct reader *reader, const struct filter *filter, struct node_list *list);
int fleet_profile(struct reader *reader, const struct filter *filter, struct profile *profile);
int fleet_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                     struct timeseries *series);
int fleet_requests(struct reader *reader, const struct filter *filter, const struct request_filter *which,
                   struct request_list *list);
int fleet_request(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret);
