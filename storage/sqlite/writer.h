/* The writer's state, shared by its parts. Their functions run inside a transaction. */
#pragma once

#include "storage/sqlite/ageing.h"
#include "storage/sqlite/objects.h"
#include "storage/sqlite/weights.h"
#include "storage/store.h"

#define PAGE_BYTES 4096

/* How the size cap is shared out. */
struct budget {
	int64_t wal_bytes;
	int64_t database_bytes;
	int64_t step_rows; /* what one step of maintenance may change, so that it fits into the WAL */
	int64_t step_bytes;
	int64_t profile_stacks;
};

struct store {
	char *path;
	int lock_fd;
	struct database database;
	struct objects *objects;
	struct budget budget;
	int64_t retention_s;
	struct ageing ageing;
	uint64_t last_batch;
	int64_t next_position; /* in `requests` */

	struct sweep {
		int64_t cursor;             /* 0 between passes */
		int64_t oldest[USER_COUNT]; /* when the last pass began */
	} sweep;

	int64_t quiet_until_ns; /* no further trouble is logged before then */
	bool failure_logged;
	int64_t details_dropped;
};

struct rollup_key {
	enum rollup_kind kind;
	int64_t length_s;
	int64_t start_s;
	int64_t series;
	int64_t subject;
};

/* Adds encoded data to a rollup, which need not exist. Returns the size of the result. */
size_t writer_merge_rollup(struct store *store, const struct rollup_key *key, const struct encoder *data);
void writer_add_batch(struct store *store, const struct batch *batch, bool with_detail);
void writer_add_request(struct store *store, const struct request *request);

/* Marks for detail are multiples of this, so objects outlast their requests by a small share of the cap. */
static inline int64_t writer_detail_mark_bytes(const struct store *store)
{
	return store->budget.database_bytes / 16;
}

/* Each does one bounded step, and returns whether there was anything to do. */
bool writer_expire(struct store *store, int64_t now_unix_s);
bool writer_merge_minutes(struct store *store, int64_t now_unix_s);
bool writer_sweep(struct store *store);
/* Towards having `room_bytes` free in the database, besides its usual reserve. */
bool writer_make_room(struct store *store, int64_t room_bytes);
