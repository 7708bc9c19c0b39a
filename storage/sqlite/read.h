/* One read of the database: a transaction, and the objects that were loaded in it. */
#pragma once

#include <uthash.h>

#include "storage/reader_backend.h"
#include "storage/sqlite/database.h"
#include "storage/sqlite/tiers.h"

struct read {
	struct reader *reader;
	struct database *database;
	struct filter filter;
	void *result;
	struct loaded *loaded; /* goes to the result, which may therefore point into it */
	size_t loaded_bytes;
	struct loaded *passing; /* in place of `loaded`, once that is full: see read_row_subject() */
	bool loads_passing;
	int stack_nesting;
};

/* Until read_end(), SQL has the function wanted(series), which applies the filter's names. */
void read_begin(struct read *read, struct reader *reader, const struct filter *filter, void *result);
int read_end(struct read *read);

/* By number, and borrowed; a total's series too. 0 gives NULL, or a subject without parts. So does damage,
 * which fails the read. */
struct text *read_text(struct read *read, int64_t number);
struct stack *read_stack(struct read *read, int64_t number);
struct series *read_series(struct read *read, int64_t number);
const struct subject *read_subject(struct read *read, int64_t number);
/* Reads ahead, without building the stack. */
void read_fetch_stack(struct read *read, int64_t number);
bool read_wants_series(struct read *read, int64_t number);
void read_free_loaded(void *loaded);

struct rollup_row {
	int64_t start_s;
	int64_t first_s; /* the start of its first minute with data, and the end of its last */
	int64_t end_s;
	const struct series *series; /* never NULL, but its names may be */
	const struct subject *subject;
	int64_t subject_number;
	bool subject_passes; /* it is gone with the next row */
	uint64_t query_id;   /* of the subject's statement */
	struct decoder data;
};

/* Sets the row's subject. When a read has loaded too many, further ones only pass through. */
void read_row_subject(struct read *read, int64_t number, struct rollup_row *row);

/* The rows of one length that start in a range, which `to_s` is not in. */
struct stretch {
	int64_t length_s;
	int64_t from_s;
	int64_t to_s;
};

struct scan {
	struct read *read;
	enum rollup_kind kind;
	bool takes_totals;
	const struct stretch *stretches; /* those that are left, oldest first */
	size_t stretch_count;
	sqlite3_stmt *statement;
	bool in_journal;
	int64_t after_number;       /* if set, earlier rows are passed over */
	struct decoder series_left; /* of the statement's row */
	struct decoder subjects_left;
	struct rollup_row row;
};

/* Visits the rollups that pass the filter: `for (scan_start(...); scan_next(&scan);)`. */
void scan_start(struct scan *scan, struct read *read, enum rollup_kind kind);
/* The same but quicker, for a read that does not tell endpoints apart. */
void scan_start_totals(struct scan *scan, struct read *read, enum rollup_kind kind);
/* That, with rows that each lie in one step. The step must come from scan_step_s(). */
void scan_start_by_step(struct scan *scan, struct read *read, enum rollup_kind kind, int64_t step_s);
bool scan_next(struct scan *scan);
/* Add the current row's measures, with its histogram or without. */
void scan_merge(struct scan *scan, struct measures *into);
void scan_merge_figures(struct scan *scan, struct measures *into);
/* The step for a read over time of that kind. */
int64_t scan_step_s(struct read *read, enum rollup_kind kind, int64_t asked_s);

struct group_key {
	uint64_t parts[3];
};

/* The rollups that share a key, with the names of the first. */
struct group {
	struct group_key key;
	const struct series *series;
	const struct subject *subject;
	int64_t subject_number;
	int64_t first_s;
	int64_t end_s;
	struct measures measures;
	struct group *parts; /* a finer grouping of the same rollups, without histograms */
	UT_hash_handle hh;
};

/* Freed with the read's result. */
struct groups {
	struct group *table;
	size_t count; /* with their parts */
	size_t histogram_bytes;
	bool truncated;
	bool without_histograms; /* quicker, where they are not needed */
};

struct groups *groups_new(struct read *read);
/* Adds the scan's row to its group, and to that group's part `part_key` unless that is NULL. */
void groups_add(struct groups *groups, struct scan *scan, struct group_key key,
                const struct group_key *part_key);

typedef int group_order(const struct group *a, const struct group *b);
group_order groups_by_count;
group_order groups_by_total_time;

/* Sorts a table, and returns how many groups to show. Sets `*truncated` if those are not all. */
size_t groups_rank(struct group **table, group_order *order, size_t limit, bool *truncated);

/* The columns that read_request_row() expects. */
#define REQUEST_COLUMNS \
	"id, series, start_us, end_us, response_us, outcome, failure, trace_id, path, host, summary"

/* With `detail` as one more column, it reads that too. */
struct request *read_request_row(struct read *read, sqlite3_stmt *row);

/* The operations. */
int read_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list *list);
int read_queries(struct reader *reader, const struct filter *filter, struct query_list *list);
int read_failures(struct reader *reader, const struct filter *filter, struct failure_list *list);
int read_findings(struct reader *reader, const struct filter *filter, struct finding_list *list);
int read_losses(struct reader *reader, const struct filter *filter, struct loss_list *list);
int read_services(struct reader *reader, const struct filter *filter, struct service_list *list);
int read_profile(struct reader *reader, const struct filter *filter, struct profile *profile);
int read_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                    struct timeseries *series);
int read_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list *list);
int read_requests(struct reader *reader, const struct filter *filter, const struct request_filter *which,
                  struct request_list *list);
int read_request(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret);
