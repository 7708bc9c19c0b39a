/* Folds the journal into a row for each series and minute. See tiers.h. */
#include "storage/sqlite/parts.h"
#include "storage/sqlite/writer.h"

/* Moves a step's worth of that minute's journal out of the table. */
static void take_rows(struct store *store, const struct rollup_key *journal, struct encoder *data)
{
	struct database *database = &store->database;
	sqlite3_stmt *row =
		QUERY(database,
	              "SELECT number, data FROM rollups"
	              " WHERE length_s = ? AND kind = ? AND start_s = ? AND series = 0 ORDER BY number",
	              NUMBER(JOURNAL_LENGTH_S), NUMBER(journal->kind), NUMBER(journal->start_s));
	int64_t last = 0;

	while ((int64_t)data->length < store->budget.step_bytes && database_next(database, row)) {
		struct decoder stored = database_column_decoder(row, 1);

		last = sqlite3_column_int64(row, 0);
		encode_bytes(data, stored.next, stored.left);
	}
	sqlite3_reset(row);
	EXECUTE(database,
	        "DELETE FROM rollups"
	        " WHERE length_s = ? AND kind = ? AND start_s = ? AND series = 0 AND number <= ?",
	        NUMBER(JOURNAL_LENGTH_S), NUMBER(journal->kind), NUMBER(journal->start_s), NUMBER(last));
}

void journal_add(struct store *store, struct journal_row *row, int64_t series, const void *bytes,
                 size_t length)
{
	part_encode(&row->data, series, bytes, length);
	if ((int64_t)row->data.length >= store->budget.step_bytes / 2)
		journal_flush(store, row);
}

void journal_flush(struct store *store, struct journal_row *row)
{
	struct rollup_key key = {.length_s = JOURNAL_LENGTH_S, .kind = row->kind, .start_s = row->minute_s};

	if (row->data.length > 0)
		rollups_insert(store, &key, (struct minutes){row->minute_s, row->minute_s}, &row->data);
	encoder_clear(&row->data);
}

/* The parts are of one series. What they add to a total goes into the journal. Returns the bytes written. */
static int64_t fold_series(struct store *store, struct rollup_key key, const struct part *parts, size_t count,
                           struct journal_row *rest)
{
	CLEANUP(encoder_clear) struct encoder data = {0};

	for (size_t i = 0; i < count; i++)
		encode_bytes(&data, parts[i].bytes, parts[i].length);
	key.series = parts->number;

	int64_t written_bytes =
		rollups_add(store, &key, (struct minutes){rest->minute_s, rest->minute_s}, &data);

	if (key.series <= 0 || !kind_has_totals(key.kind))
		return written_bytes;
	journal_add(store, rest, -objects_series_without_endpoint(store->objects, key.series), data.bytes,
	            data.length);
	return written_bytes + (int64_t)data.length;
}

static void fold_minute(struct store *store, enum rollup_kind kind, int64_t minute_s)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	struct rollup_key key = {.length_s = JOURNAL_LENGTH_S, .kind = kind, .start_s = minute_s};

	take_rows(store, &key, &data);

	struct decoder input = {.next = data.bytes, .left = data.length};
	CLEANUP(parts_clear) struct parts parts = parts_decode_sorted(&input);
	struct journal_row rest = {.kind = kind, .minute_s = minute_s};
	int64_t written_bytes = 0;
	size_t next = 0;

	database_check_decoder(&store->database, &input);
	key.length_s = sums_reopen(store, kind, minute_s);
	key.start_s = period_start(minute_s, key.length_s);
	while (next < parts.count && written_bytes < store->budget.step_written_bytes) {
		size_t end = parts_run_end(&parts, next);

		written_bytes += fold_series(store, key, &parts.items[next], end - next, &rest);
		next = end;
	}
	for (; next < parts.count; next++) {
		const struct part *part = &parts.items[next];

		journal_add(store, &rest, part->number, part->bytes, part->length);
	}
	journal_flush(store, &rest);
}

bool writer_fold_journal(struct store *store, int64_t open_minute_s)
{
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		int64_t minute_s = rollups_first_start_s(store, kind, JOURNAL_LENGTH_S, INT64_MIN);

		/* Later ones are there if the clock was turned back. */
		if (minute_s != NO_DATA && minute_s == open_minute_s)
			minute_s = rollups_first_start_s(store, kind, JOURNAL_LENGTH_S, minute_s + 1);
		if (minute_s != NO_DATA) {
			fold_minute(store, kind, minute_s);
			return true;
		}
	}
	return false;
}
