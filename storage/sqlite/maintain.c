/* Ageing and eviction, in steps that are small enough for the WAL and short enough for the next batch. */
#include <string.h>

#include "common/clock.h"
#include "storage/sqlite/writer.h"

/* Eviction keeps this share of the database free, so that batches seldom have to wait for it. */
#define RESERVE_SHARE 8
/* The newest detail may keep this share against old rollups; else a full store would show no request. */
#define DETAIL_SHARE 8

#define NO_DATA INT64_MAX

/* The rollups of one kind and length. */
struct shelf {
	enum rollup_kind kind;
	int64_t length_s;
	int64_t oldest_s; /* or NO_DATA */
};

static struct shelf shelf_of(struct store *store, enum rollup_kind kind, int64_t length_s)
{
	int64_t oldest_s = QUERY_NUMBER(&store->database, NO_DATA,
	                                "SELECT min(start_s) FROM rollups WHERE kind = ? AND length_s = ?",
	                                NUMBER(kind), NUMBER(length_s));

	return (struct shelf){kind, length_s, oldest_s};
}

static struct shelf oldest_shelf(struct store *store, enum user user, int64_t length_s)
{
	struct shelf oldest = {.oldest_s = NO_DATA};

	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		if ((kind == ROLLUP_PROFILE) != (user == USER_PROFILE))
			continue;

		struct shelf shelf = shelf_of(store, kind, length_s);

		/* Of equals the later kind goes first, which leaves the requests' counts for last. */
		if (shelf.oldest_s <= oldest.oldest_s)
			oldest = shelf;
	}
	return oldest;
}

static struct shelf oldest_of_user(struct store *store, enum user user)
{
	struct shelf hours = oldest_shelf(store, user, HOUR_S);
	struct shelf minutes = oldest_shelf(store, user, MINUTE_S);

	return hours.oldest_s <= minutes.oldest_s ? hours : minutes;
}

/* Drops the first rollups of a shelf if they have ended by then. */
static bool drop_rollups(struct store *store, struct shelf shelf, int64_t ended_by_s)
{
	if (shelf.oldest_s == NO_DATA || shelf.oldest_s > ended_by_s - shelf.length_s)
		return false;
	return EXECUTE(&store->database,
	               "DELETE FROM rollups WHERE number IN (SELECT number FROM rollups"
	               " WHERE kind = ? AND length_s = ? AND start_s = ? LIMIT ?)",
	               NUMBER(shelf.kind), NUMBER(shelf.length_s), NUMBER(shelf.oldest_s),
	               NUMBER(store->budget.step_rows)) > 0;
}

static bool drop_oldest(struct store *store, enum user user, int64_t ended_by_s)
{
	struct shelf shelf = oldest_of_user(store, user);

	if (!drop_rollups(store, shelf, ended_by_s))
		return false;
	if (user == USER_PROFILE)
		EXECUTE(&store->database, "UPDATE progress SET profiles_from_s = ?",
		        NUMBER(shelf.oldest_s + shelf.length_s));
	return true;
}

bool writer_expire(struct store *store, int64_t now_unix_s)
{
	int64_t cutoff_s = now_unix_s - store->ageing.lag_s[AGEING_EXPIRY] - store->retention_s;

	if (cutoff_s <= 0)
		return false;
	if (EXECUTE(&store->database,
	            "DELETE FROM requests WHERE position IN"
	            " (SELECT position FROM requests WHERE end_us < ? ORDER BY end_us LIMIT ?)",
	            NUMBER(cutoff_s * US_PER_S), NUMBER(store->budget.step_rows)) > 0)
		return true;
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		if (drop_rollups(store, shelf_of(store, kind, HOUR_S), cutoff_s) ||
		    drop_rollups(store, shelf_of(store, kind, MINUTE_S), cutoff_s))
			return true;
	}
	return false;
}

/* Returns the bytes that it wrote, or -1 if no minute of that kind starts before `before_s`. */
static int64_t merge_one_minute(struct store *store, enum rollup_kind kind, int64_t before_s)
{
	struct database *database = &store->database;
	sqlite3_stmt *row = QUERY(database,
	                          "SELECT number, start_s, series, subject, data FROM rollups"
	                          " WHERE kind = ? AND length_s = ? AND start_s < ? ORDER BY start_s LIMIT 1",
	                          NUMBER(kind), NUMBER(MINUTE_S), NUMBER(before_s));

	if (!database_next(database, row))
		return -1;

	CLEANUP(encoder_clear) struct encoder data = {0};
	int64_t number = sqlite3_column_int64(row, 0);
	struct decoder stored = database_column_decoder(row, 4);
	struct rollup_key hour = {
		.kind = kind,
		.length_s = HOUR_S,
		.start_s = period_start(sqlite3_column_int64(row, 1), HOUR_S),
		.series = sqlite3_column_int64(row, 2),
		.subject = sqlite3_column_int64(row, 3),
	};

	if (stored.left > 0)
		encode_bytes(&data, stored.next, stored.left);
	sqlite3_reset(row);
	EXECUTE(database, "DELETE FROM rollups WHERE number = ?", NUMBER(number));
	return writer_merge_rollup(store, &hour, &data);
}

bool writer_merge_minutes(struct store *store, int64_t now_unix_s)
{
	int64_t before_s =
		period_start(now_unix_s - store->ageing.lag_s[AGEING_MERGING] - MINUTES_KEPT_S, HOUR_S);
	enum rollup_kind kind = 0;
	int64_t rows = 0;
	int64_t bytes = 0;

	while (kind < ROLLUP_KIND_COUNT && rows < store->budget.step_rows &&
	       bytes < store->budget.step_bytes) {
		int64_t written = merge_one_minute(store, kind, before_s);

		if (written < 0) {
			kind++;
			continue;
		}
		rows++;
		bytes += written;
	}
	return rows > 0;
}

static int64_t first_position(struct store *store)
{
	return QUERY_NUMBER(&store->database, NO_DATA, "SELECT min(position) FROM requests");
}

/* Rounded as marks are, so that it changes only when objects may have become garbage. */
static int64_t round_to_mark(int64_t oldest, int64_t unit)
{
	return oldest == NO_DATA ? NO_DATA : period_start(oldest, unit);
}

bool writer_sweep(struct store *store)
{
	struct sweep *sweep = &store->sweep;
	int64_t oldest[USER_COUNT] = {
		[USER_DETAIL] = round_to_mark(first_position(store), writer_detail_mark_bytes(store)),
		[USER_PROFILE] = round_to_mark(oldest_of_user(store, USER_PROFILE).oldest_s, HOUR_S),
		[USER_ROLLUP] = round_to_mark(oldest_of_user(store, USER_ROLLUP).oldest_s, HOUR_S),
	};

	if (sweep->cursor == 0) {
		if (memcmp(oldest, sweep->oldest, sizeof(oldest)) == 0)
			return false;
		memcpy(sweep->oldest, oldest, sizeof(oldest));
	}
	sweep->cursor = objects_sweep(store->objects, oldest, sweep->cursor, store->budget.step_rows);
	return true;
}

/* Drops the oldest requests, but none of the newest `spared_bytes`. */
static bool drop_detail(struct store *store, int64_t spared_bytes)
{
	int64_t first = first_position(store);

	if (first == NO_DATA)
		return false;
	return EXECUTE(&store->database,
	               "DELETE FROM requests WHERE position IN (SELECT position FROM requests"
	               " WHERE position <= min(?, (SELECT max(position) FROM requests) - ?)"
	               " ORDER BY position LIMIT ?)",
	               NUMBER(first + store->budget.step_bytes), NUMBER(spared_bytes),
	               NUMBER(store->budget.step_rows)) > 0;
}

/* By the data's own time: what to give up first does not depend on the clock. */
static int64_t start_of_last_hour_s(struct store *store)
{
	int64_t newest_s = 0;

	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		int64_t start_s =
			QUERY_NUMBER(&store->database, 0,
		                     "SELECT max(start_s) FROM rollups WHERE kind = ? AND length_s = ?",
		                     NUMBER(kind), NUMBER(MINUTE_S));

		if (start_s > newest_s)
			newest_s = start_s;
	}
	return newest_s - HOUR_S;
}

static bool evict(struct store *store)
{
	/* Garbage goes before any rollup does: the last step may have freed enough. */
	if (drop_detail(store, store->budget.database_bytes / DETAIL_SHARE) || writer_sweep(store))
		return true;

	int64_t recent_s = start_of_last_hour_s(store);

	return drop_oldest(store, USER_PROFILE, recent_s) || drop_oldest(store, USER_ROLLUP, recent_s) ||
	       drop_oldest(store, USER_PROFILE, NO_DATA) || drop_detail(store, 0) ||
	       drop_oldest(store, USER_ROLLUP, NO_DATA);
}

bool writer_make_room(struct store *store, int64_t room_bytes)
{
	struct database *database = &store->database;
	int64_t pages_max = store->budget.database_bytes / PAGE_BYTES;
	int64_t pages = QUERY_NUMBER(database, 0, "PRAGMA page_count");
	int64_t free_pages = QUERY_NUMBER(database, 0, "PRAGMA freelist_count");

	/* The file is this large only after the cap was lowered. */
	if (pages > pages_max && free_pages > 0) {
		int64_t excess = pages - pages_max;

		database_script(database, "PRAGMA incremental_vacuum(%d)",
		                (int)(excess < store->budget.step_rows ? excess : store->budget.step_rows));
		database_script(database, "PRAGMA max_page_count = %lld", (long long)pages_max);
		if (QUERY_NUMBER(database, 0, "PRAGMA page_count") < pages)
			return true;
	}
	if (pages - free_pages + room_bytes / PAGE_BYTES <= pages_max - pages_max / RESERVE_SHARE)
		return false;
	return evict(store);
}
