/* Sums minutes into hours and hours into days, a step at a time. See tiers.h. */
#include "storage/sqlite/writer.h"

/* Data that comes for a period after it was summed has it summed again. This waits for a slow disk's. */
#define SETTLING_S (5 * MINUTE_S)

/* The period that is being summed. Its rows count for nothing until the end, so it can always start over. */
struct summing {
	struct rollup_key period;
	int64_t source_length_s;
	uint64_t sources; /* a bit for each minute or hour that has rows */
	int64_t *series;
	size_t series_count;

	/* The next row to add is this series' first from that start on, past that number. */
	size_t next;
	int64_t start_s;
	int64_t number;
};

/* Rows on their way into one row. */
struct gathered {
	struct encoder data;
	struct minutes minutes;
};

void sums_cancel(struct store *store)
{
	if (store->summing)
		free(store->summing->series);
	free(TAKE(store->summing));
}

enum sum_state sums_state(struct store *store, enum rollup_kind kind, int64_t length_s, int64_t start_s)
{
	return QUERY_NUMBER(&store->database, SUM_NONE,
	                    "SELECT state FROM sums WHERE kind = ? AND start_s = ? AND length_s = ?",
	                    NUMBER(kind), NUMBER(start_s), NUMBER(length_s));
}

static void set_state(struct store *store, enum rollup_kind kind, int64_t length_s, int64_t start_s,
                      enum sum_state state)
{
	EXECUTE(&store->database, "INSERT OR REPLACE INTO sums VALUES (?, ?, ?, ?)", NUMBER(kind),
	        NUMBER(start_s), NUMBER(length_s), NUMBER(state));
}

static void cancel_if_covered(struct store *store, enum rollup_kind kind, int64_t unix_s)
{
	const struct rollup_key *period = store->summing ? &store->summing->period : NULL;

	if (period && period->kind == kind && period_start(unix_s, period->length_s) == period->start_s)
		sums_cancel(store);
}

int64_t sums_reopen(struct store *store, enum rollup_kind kind, int64_t minute_s)
{
	int64_t hour_s = period_start(minute_s, HOUR_S);

	cancel_if_covered(store, kind, minute_s);
	EXECUTE(&store->database,
	        "DELETE FROM sums WHERE kind = ?1 AND start_s IN (?2, ?3) AND start_s + length_s > ?2"
	        " AND state = ?4",
	        NUMBER(kind), NUMBER(hour_s), NUMBER(period_start(minute_s, DAY_S)), NUMBER(SUM_COPY));
	return sums_state(store, kind, HOUR_S, hour_s) == SUM_ALONE ? HOUR_S : MINUTE_S;
}

bool sums_drop(struct store *store, enum rollup_kind kind, int64_t unix_s)
{
	static const int64_t lengths_s[] = {DAY_S, HOUR_S};

	cancel_if_covered(store, kind, unix_s);
	for (size_t i = 0; i < ARRAY_LENGTH(lengths_s); i++) {
		int64_t start_s = period_start(unix_s, lengths_s[i]);

		set_state(store, kind, lengths_s[i], start_s, SUM_DROPPED);
		if (rollups_delete(store, kind, lengths_s[i], start_s, start_s + 1))
			return true;
	}
	return false;
}

static uint64_t source_bit(const struct summing *summing, int64_t start_s)
{
	return UINT64_C(1) << (start_s - summing->period.start_s) / summing->source_length_s;
}

static void begin(struct store *store, const struct rollup_key *period, int64_t source_length_s)
{
	struct summing *summing = memory_new(sizeof(*summing));
	sqlite3_stmt *row = QUERY(&store->database,
	                          "SELECT DISTINCT series FROM rollups"
	                          " WHERE length_s = ? AND kind = ? AND start_s >= ? AND start_s < ?",
	                          NUMBER(source_length_s), NUMBER(period->kind), NUMBER(period->start_s),
	                          NUMBER(period->start_s + period->length_s));

	summing->period = *period;
	summing->source_length_s = source_length_s;
	summing->start_s = period->start_s;
	while (database_next(&store->database, row))
		*ARRAY_APPEND(summing->series, summing->series_count) = sqlite3_column_int64(row, 0);
	for (int64_t at_s = period->start_s; at_s < period->start_s + period->length_s;
	     at_s += source_length_s) {
		if (rollups_first_start_s(store, period->kind, source_length_s, at_s) == at_s)
			summing->sources |= source_bit(summing, at_s);
	}
	store->summing = summing;
}

static void gather(struct gathered *into, const void *bytes, size_t length, struct minutes minutes)
{
	if (into->data.length == 0)
		into->minutes = minutes;
	minutes_widen(&into->minutes, minutes);
	encode_bytes(&into->data, bytes, length);
}

/* Returns whether it reached the series' end, rather than `bytes_max`. */
static bool gather_series(struct store *store, struct summing *summing, int64_t bytes_max,
                          struct gathered *into)
{
	const struct rollup_key *period = &summing->period;

	for (; summing->start_s < period->start_s + period->length_s;
	     summing->start_s += summing->source_length_s) {
		if (!(summing->sources & source_bit(summing, summing->start_s)))
			continue;

		sqlite3_stmt *row = QUERY(
			&store->database,
			"SELECT number, start_s + first_s, start_s + last_s, data FROM rollups WHERE "
			"length_s = ?"
			" AND kind = ? AND start_s = ? AND series = ? AND number > ? ORDER BY number",
			NUMBER(summing->source_length_s), NUMBER(period->kind), NUMBER(summing->start_s),
			NUMBER(summing->series[summing->next]), NUMBER(summing->number));

		while (database_next(&store->database, row)) {
			struct decoder stored = database_column_decoder(row, 3);
			struct minutes minutes = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};

			summing->number = sqlite3_column_int64(row, 0);
			gather(into, stored.next, stored.left, minutes);
			if ((int64_t)into->data.length >= bytes_max) {
				sqlite3_reset(row);
				return false;
			}
		}
		summing->number = 0;
	}
	summing->start_s = period->start_s;
	return true;
}

static void sum_some(struct store *store, struct summing *summing)
{
	const struct budget *budget = &store->budget;
	struct rollup_key key = summing->period;
	int64_t bytes_left = budget->row_bytes;
	int64_t written_bytes = 0;

	for (int64_t rows = 0; summing->next < summing->series_count; rows++) {
		struct gathered gathered = {0};

		if (rows == budget->step_rows || bytes_left <= 0 ||
		    written_bytes >= budget->step_written_bytes)
			return;
		key.series = summing->series[summing->next];
		summing->next += gather_series(store, summing, bytes_left, &gathered);
		bytes_left -= (int64_t)gathered.data.length;
		if (gathered.data.length > 0)
			written_bytes += rollups_add(store, &key, gathered.minutes, &gathered.data);
		encoder_clear(&gathered.data);
	}
	set_state(store, summing->period.kind, summing->period.length_s, summing->period.start_s, SUM_COPY);
	sums_cancel(store);
}

/* The start of the first period that has ended and is yet to be summed, or NO_DATA. */
static int64_t find_unsummed(struct store *store, const struct rollup_key *tier, int64_t source_length_s,
                             int64_t ended_by_s)
{
	for (int64_t from_s = INT64_MIN;;) {
		int64_t source_s = rollups_first_start_s(store, tier->kind, source_length_s, from_s);

		if (source_s >= period_start(ended_by_s, tier->length_s))
			return NO_DATA;

		int64_t start_s = period_start(source_s, tier->length_s);

		if (sums_state(store, tier->kind, tier->length_s, start_s) == SUM_NONE)
			return start_s;
		from_s = start_s + tier->length_s;
	}
}

static bool begin_next(struct store *store, int64_t length_s, int64_t source_length_s, int64_t ended_by_s)
{
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		struct rollup_key period = {.length_s = length_s, .kind = kind};

		period.start_s = find_unsummed(store, &period, source_length_s, ended_by_s);
		if (period.start_s == NO_DATA)
			continue;
		/* An earlier attempt may have left rows. */
		if (!rollups_delete(store, kind, length_s, period.start_s, period.start_s + 1))
			begin(store, &period, source_length_s);
		return true;
	}
	return false;
}

bool writer_sum(struct store *store, int64_t now_unix_s)
{
	int64_t ended_by_s = now_unix_s - SETTLING_S;

	/* Hours come first: a day needs all of its own. */
	if (!store->summing && !begin_next(store, HOUR_S, MINUTE_S, ended_by_s) &&
	    !begin_next(store, DAY_S, HOUR_S, ended_by_s))
		return false;
	if (store->summing)
		sum_some(store, store->summing);
	return true;
}

/* Deletes the first minutes that are in an hour that no longer needs them. */
static bool thin_kind(struct store *store, enum rollup_kind kind, int64_t before_s)
{
	for (int64_t from_s = INT64_MIN;;) {
		int64_t minute_s = rollups_first_start_s(store, kind, MINUTE_S, from_s);

		if (minute_s >= before_s)
			return false;

		int64_t hour_s = period_start(minute_s, HOUR_S);
		enum sum_state state = sums_state(store, kind, HOUR_S, hour_s);

		if (state == SUM_COPY)
			set_state(store, kind, HOUR_S, hour_s, SUM_ALONE);
		if (state == SUM_COPY || state == SUM_ALONE)
			return rollups_delete(store, kind, MINUTE_S, hour_s, hour_s + HOUR_S);
		from_s = hour_s + HOUR_S;
	}
}

bool writer_thin_minutes(struct store *store, int64_t now_unix_s)
{
	int64_t before_s =
		period_start(now_unix_s - store->ageing.lag_s[AGEING_MERGING] - MINUTES_KEPT_S, HOUR_S);

	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		if (thin_kind(store, kind, before_s))
			return true;
	}
	return false;
}
