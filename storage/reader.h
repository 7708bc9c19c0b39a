/*
 * The read side of a store. A reader serves one thread at a time; open several to read in parallel.
 *
 * A read of SQLite sees one consistent state; one of a fleet may take several statements. It returns 0 and a
 *result, or -ETIMEDOUT past its deadline, -EBUSY if the store is locked, or -EIO; reader_error() then has the
 *words. Reads log nothing.
 *
 * A result owns all that it points to and may outlive its reader. Free it with result_free():
 *
 *	CLEANUP(result_freep) struct endpoint_list *list = NULL;
 *	int error = reader_endpoints(reader, &filter, &list);
 */
#pragma once

#include "storage/histogram.h"
#include "storage/model.h"

struct reader;

/*
 * Opens all that it will ever need, for reading only, so the process may give up its privileges afterwards.
 * A failure is logged, with its remedy. Do not carry a reader across fork().
 */
int reader_open(const char *path, struct reader **ret);
void reader_free(struct reader *reader);

/* Why the last read failed. */
const char *reader_error(const struct reader *reader);

/* Accepts NULL. */
void result_free(void *result);

static inline void result_freep(void *pointer)
{
	result_free(*(void **)pointer);
}

/* A zeroed field does not filter. A read ignores the fields that mean nothing to it. */
struct filter {
	int64_t from_unix_us; /* a rollup that overlaps the range counts whole */
	int64_t to_unix_us;   /* not included */
	const char *service;
	const char *version;
	const char *endpoint;
	const char *namespace;
	const char *pod;
	const char *node;    /* only in a fleet's store */
	bool by_pod;         /* for services: a row for each pod */
	uint64_t query_id;   /* for queries, timeseries, findings, and the kept requests that ran it */
	size_t limit;        /* rows; 0 or more than READ_ROWS_MAX means READ_ROWS_MAX */
	int64_t deadline_ns; /* on clock_monotonic_ns() */
};

/* Bounds an answer's memory. A longer list loses its end and is `truncated`. */
#define READ_ROWS_MAX 10000

/* The sum of many requests, or of many runs of a statement. */
struct totals {
	int64_t count;
	int64_t errors;           /* includes died */
	int64_t total_us;         /* of wall_us */
	struct histogram latency; /* of response_us; its max_us is exact */
	int64_t timed_count;      /* the requests that time_us covers: at 0, time_us is unknown */
	int64_t time_us[TIME_KIND_COUNT];
	int64_t memory_peak_bytes; /* the highest; 0 if unknown */
};

struct endpoint_row {
	const char *service;
	const char *name;
	struct totals totals; /* over all versions that the filter lets through */
};

struct endpoint_list {
	struct endpoint_row *rows; /* by total time */
	size_t count;
	bool truncated;
};

int reader_endpoints(struct reader *reader, const struct filter *filter, struct endpoint_list **ret);

/* A statement in a helper has as many callers as the application has. The rarest are left out. */
#define QUERY_CALLERS_MAX 10

struct caller_row {
	struct frame frame; /* runs whose caller is unknown have no row */
	int64_t count;
	int64_t total_us;
};

struct query_row {
	uint64_t id;
	const char *system;
	const char *text;
	struct totals totals;       /* count, total_us and latency */
	struct caller_row *callers; /* by count */
	size_t caller_count;
	bool callers_truncated;
};

struct query_list {
	struct query_row *rows; /* by total time */
	size_t count;
	bool truncated;
};

int reader_queries(struct reader *reader, const struct filter *filter, struct query_list **ret);

enum request_order {
	REQUESTS_NEWEST,  /* by start */
	REQUESTS_SLOWEST, /* by response_us */
};

struct request_filter {
	enum request_order order;
	int64_t min_us; /* of response_us; both ends are included */
	int64_t max_us;
	const char *trace_id;
	unsigned outcomes; /* a set of 1 << OUTCOME_x */
};

struct request_list {
	struct request **rows; /* without spans, samples, profile and the failure's stack */
	size_t count;
	bool truncated;
};

/* The kept requests that ended in the range. */
int reader_requests(struct reader *reader, const struct filter *filter, const struct request_filter *which,
                    struct request_list **ret);

/* In full, or -ENOENT. This is no result: free it with request_free(). */
int reader_request(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret);

/* Bounds a profile's memory; `limit` can lower it. The lightest stacks are summed under FRAME_OTHER. */
#define PROFILE_STACKS_MAX 20000
#define FRAME_OTHER "[other]"

struct profile {
	struct stack_weight *rows; /* heaviest first; either weight can be 0 */
	size_t count;
	bool truncated;      /* the last row is FRAME_OTHER */
	int64_t cpu_samples; /* the sums over all rows */
	int64_t wall_us;
	int64_t request_count; /* the requests that it covers */
};

int reader_profile(struct reader *reader, const struct filter *filter, struct profile **ret);
/* Of one kept request, or -ENOENT. */
int reader_request_profile(struct reader *reader, uint64_t id, int64_t deadline_ns, struct profile **ret);

/*
 * Reads over time have a point for every step of the range, also for the empty ones, and need both ends of
 * the range (else -EINVAL). Steps start at multiples of their length. The step that was asked for is raised
 * to whole minutes, to whole hours if the range reaches data that is kept by the hour, and until there are
 * at most this many.
 */
#define READ_STEPS_MAX 1500

struct timeseries_point {
	int64_t start_unix_s;
	struct totals totals;
};

struct timeseries {
	struct timeseries_point *points;
	size_t count;
	int64_t step_s;
};

/* Of requests; with a query id, of that statement's runs. Scripts are in it only if the filter names them. */
int reader_timeseries(struct reader *reader, const struct filter *filter, int64_t step_s,
                      struct timeseries **ret);

struct gauge {
	int64_t readings; /* at 0, the rest is unknown */
	int64_t sum;      /* the mean is sum / readings */
	int64_t max;
};

struct pool_point {
	int64_t start_unix_s;
	struct gauge busy;
	struct gauge idle;
	struct gauge queued;
	const char *trouble; /* the last reason why the target was not `ok`, or NULL */
};

struct pool_row {
	const char *service;
	struct pool_point *points; /* only the steps that have readings, oldest first */
	size_t count;
};

struct pool_list {
	struct pool_row *rows; /* by service */
	size_t count;
	bool truncated;
	int64_t step_s;
};

/* Ignores the filter's endpoint. */
int reader_pools(struct reader *reader, const struct filter *filter, int64_t step_s, struct pool_list **ret);

struct failure_endpoint {
	const char *service;
	const char *name;
	int64_t count;
};

struct failure_row {
	const char *class;
	const char *file; /* NULL if unknown */
	uint32_t line;    /* 0 if unknown */
	int64_t count;
	int64_t last_unix_us;
	uint64_t request_id;                /* a recent one that is still kept, or 0 */
	struct failure_endpoint *endpoints; /* by count */
	size_t endpoint_count;
};

struct failure_list {
	struct failure_row *rows; /* by count */
	size_t count;
	bool truncated;
};

int reader_failures(struct reader *reader, const struct filter *filter, struct failure_list **ret);

struct finding_row {
	const char *kind;
	const char *service;
	const char *endpoint;
	uint64_t query_id;
	const char *system;
	const char *text;
	struct frame place;    /* function is NULL if unknown */
	int64_t request_count; /* in which it was found: per request, it repeats `repeats / request_count`
	                          times */
	int64_t repeats;
	int64_t total_us;
};

struct finding_list {
	struct finding_row *rows; /* by total time */
	size_t count;
	bool truncated;
};

int reader_findings(struct reader *reader, const struct filter *filter, struct finding_list **ret);

struct loss_row {
	const char *cause;
	int64_t count;
};

struct loss_list {
	struct loss_row *rows; /* by count; none is 0 */
	size_t count;
	bool truncated;
};

/* Losses belong to no series: only the range and the node filter them. */
int reader_losses(struct reader *reader, const struct filter *filter, struct loss_list **ret);

struct service_row {
	const char *service;
	const char *version;   /* NULL if unknown */
	const char *namespace; /* NULL outside Kubernetes */
	const char *pod;       /* the same, and without `by_pod` */
	int64_t request_count;
	int64_t first_unix_s; /* the start of its first minute in the range, and the end of its last */
	int64_t last_unix_s;
};

struct service_list {
	struct service_row *rows; /* one for each version: by service, then oldest first */
	size_t count;
	bool truncated;
};

/* Those with requests or pool readings in the range. */
int reader_services(struct reader *reader, const struct filter *filter, struct service_list **ret);

struct node_row {
	const char *name;
	const char *url;     /* of its own pages and API; NULL if it cannot be reached */
	const char *version; /* of phpapm */
	int64_t seen_unix_s; /* by the store's clock. A running node is seen at least every NODE_SEEN_S */
	int64_t request_count;
};

#define NODE_SEEN_S 30

struct node_list {
	struct node_row *rows; /* by name */
	size_t count;
	bool truncated;
};

/*
 * The nodes with requests or pool readings that pass the filter, whose endpoint is ignored. If it names no
 * service, version, namespace or pod, also those that were seen since the range began. None outside a fleet.
 */
int reader_nodes(struct reader *reader, const struct filter *filter, struct node_list **ret);

/* The times are 0 where there is no such data. */
struct store_usage {
	int64_t size_bytes;    /* the database and its WAL */
	int64_t oldest_unix_s; /* the start of the first rollup, and the end of the last */
	int64_t newest_unix_s;
	int64_t oldest_request_unix_s; /* how far back detail reaches */
};

/* Fills the caller's struct. */
int reader_usage(struct reader *reader, int64_t deadline_ns, struct store_usage *ret);
