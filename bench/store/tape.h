/* The ring's records for a stretch of traffic, as the kernel would send them. */
#pragma once

#include "tests/unit/replay_fixture.h"

#define TAPE_ENDPOINTS 200
/* Of the requests, one in this many has a CPU sample, and one in this many fails. */
#define TAPE_SAMPLED_EVERY 10
#define TAPE_FAILED_EVERY 100

/* The functions and stacks that the requests use. */
void tape_add_definitions(struct tape *tape);
/* Each query is a call, a wait and its answer. Times count from 0. Returns the time of the last record. */
int64_t tape_add_requests(struct tape *tape, int count, int queries_each);
