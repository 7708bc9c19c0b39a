/* What a batch holds, for the stores that write it. */
#pragma once

#include <uthash.h>

#include "storage/batch.h"
#include "storage/rollup.h"

struct batch_stack {
	uint64_t id;
	struct stack_weight weight;
	UT_hash_handle hh;
};

struct batch_rollup {
	struct batch_key {
		int64_t kind; /* an enum rollup_kind, as wide as the rest so that there is no padding to hash
		               */
		int64_t start_unix_s;
		uint64_t series_id;
		uint64_t subject_id;
	} key;
	struct series *series;
	struct subject subject;
	struct measures measures;
	struct batch_stack *stacks;
	UT_hash_handle hh;
};

struct batch_route {
	struct text *service;
	struct text *pattern;
};

struct batch {
	struct batch_rollup *rollups;
	struct request **requests;
	size_t request_count;
	struct batch_route *routes;
	size_t route_count;
	size_t size_bytes;
};

/* Adds a copy of another batch's rollup. */
void batch_add_rollup(struct batch *batch, const struct batch_rollup *rollup);
