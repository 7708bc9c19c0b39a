/*
 * Traffic for a site with many endpoints, made of real WordPress requests. The second endpoint gets half as
 * much as the first, the third a third, and so on.
 */
#pragma once

#include "bench/store/recording.h"
#include "storage/batch.h"

#define TRAFFIC_REQUESTS_PER_SECOND 100

struct traffic;

/* Borrows the recording. */
struct traffic *traffic_new(const struct recording *recording, const char *service, int endpoint_count);
void traffic_free(struct traffic *traffic);

/* One second's requests with their queries, failures and findings, and a pool reading. */
void traffic_count_second(struct traffic *traffic, struct batch *batch, int64_t unix_us);
/* The same with their stacks, and with the detail of every fifth. */
void traffic_add_second(struct traffic *traffic, struct batch *batch, int64_t unix_us);
/* Enough samples to fill an hour's profile of the first endpoint, and that of all together, to their caps. */
void traffic_sample_hour(struct traffic *traffic, struct batch *batch, int64_t unix_us);

/* Moves all rollups of a batch to that minute. */
void traffic_move(struct batch *batch, int64_t unix_s);
