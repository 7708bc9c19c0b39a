/* Which minutes got data, and in which order, for the readers of storage/spool.h. */
#include "storage/sqlite/writer.h"

/* A minute's earlier row is replaced if it is this recent. An older one only has the minute looked at twice.
 */
#define RECENT_BATCHES 16

void changes_note(struct store *store, uint64_t batch, int64_t minute_s)
{
	EXECUTE(&store->database,
	        "DELETE FROM changes WHERE batch >= max(?, 1) AND batch < ? AND minute_s = ?",
	        NUMBER(batch - RECENT_BATCHES), NUMBER(batch), NUMBER(minute_s));
	EXECUTE(&store->database, "INSERT OR IGNORE INTO changes VALUES (?, ?)", NUMBER(batch),
	        NUMBER(minute_s));
}

static int64_t oldest_start_s(struct store *store, int64_t length_s)
{
	int64_t oldest_s = NO_DATA;

	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		int64_t start_s = rollups_first_start_s(store, kind, length_s, INT64_MIN);

		oldest_s = MIN(oldest_s, start_s);
	}
	return oldest_s;
}

bool writer_thin_changes(struct store *store)
{
	int64_t folded_s = oldest_start_s(store, MINUTE_S);
	int64_t journal_s = oldest_start_s(store, JOURNAL_LENGTH_S);
	int64_t hours_s = oldest_start_s(store, HOUR_S);
	int64_t minutes_s = MIN(folded_s, journal_s);

	/* Those of data that is gone, and all but the last of an hour that has no minutes. */
	return EXECUTE(&store->database,
	               "DELETE FROM changes WHERE (batch, minute_s) IN (SELECT batch, minute_s FROM changes"
	               " WHERE minute_s < ?1 OR minute_s < ?2 AND (batch, minute_s) NOT IN"
	               "  (SELECT max(batch), minute_s FROM changes WHERE minute_s < ?2 GROUP BY minute_s / "
	               "?3)"
	               " LIMIT ?4)",
	               NUMBER(MIN(hours_s, minutes_s)), NUMBER(period_start(minutes_s, HOUR_S)),
	               NUMBER(HOUR_S), NUMBER(store->budget.step_rows)) > 0;
}
