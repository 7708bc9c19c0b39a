/*
 * What the collector gathered since its last write: rollups by minute, and the requests kept in detail.
 *
 * One thread fills a batch and then hands it to the store's thread; from then on it does not change. A
 * batch holds references to all that it names, so it can be written without any earlier one. `unix_us`
 * chooses the minute. Each function takes its own references.
 */
#pragma once

#include "storage/model.h"

struct batch;

struct batch *batch_new(void);
void batch_free(struct batch *batch);

bool batch_is_empty(const struct batch *batch);
/* About how much memory it holds, so that its owner can bound that while the disk is slow. */
size_t batch_size_bytes(const struct batch *batch);

/* Into its endpoint's rollup, and its failure's, at the minute of its end. */
void batch_count_request(struct batch *batch, const struct request *request);
/* Time that belongs to no request, such as a script's. It adds to no count and to no percentile. */
void batch_count_work(struct batch *batch, int64_t unix_us, struct series *series, enum time_kind kind,
                      int64_t duration_us);
/* Takes the request over. */
void batch_keep_request(struct batch *batch, struct request *request);

/* One run of a statement. `caller` is the application's frame, or NULL if unknown. */
void batch_count_query(struct batch *batch, int64_t unix_us, struct series *series, struct text *system,
                       struct text *statement, const struct frame *caller, int64_t duration_us);

void batch_count_stack(struct batch *batch, int64_t unix_us, struct series *series,
                       const struct stack_weight *weight);

/* What was found in one request. */
struct finding {
	struct text *kind; /* "n_plus_one" */
	struct text *system;
	struct text *statement;
	struct frame place;
	int64_t repeats;
	int64_t total_us;
};

void batch_count_finding(struct batch *batch, int64_t unix_us, struct series *series,
                         const struct finding *finding);

/* One look at a pool, taken about once a second. */
struct pool_reading {
	int32_t busy;
	int32_t idle;
	int32_t queued;       /* connections that wait for a worker; -1 if unknown */
	struct text *trouble; /* why the target is not `ok`, or NULL */
};

void batch_count_pool(struct batch *batch, int64_t unix_us, struct series *series,
                      const struct pool_reading *reading);

/* `cause` is a name from storage/losses.h. */
void batch_count_loss(struct batch *batch, int64_t unix_us, const char *cause, int64_t count);

/* A route that the collector worked out by itself, to be given back at its next start. */
void batch_remember_route(struct batch *batch, struct text *service, struct text *pattern);
