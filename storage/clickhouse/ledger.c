#include "storage/clickhouse/ledger.h"

#include <errno.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"

/* A period that is larger in memory is settled in slices of its series. One series is never cut. */
#define SLICE_BYTES_MAX (3 << 20)
/* More is there only of a lone hour in which one endpoint had over 100,000 stacks, where the node keeps
 * 16,384. */
#define READ_BACK_BYTES_MAX ((size_t)48 << 20)
/* A visit that meets more new names sends them and starts over, but only so often. */
#define NAME_BYTES_MAX (2 << 20)
#define NAMING_VISITS_MAX 32
#define OUTBOX_BYTES_MAX (6 << 20)
/* What ClickHouse has of the latest periods is remembered, so that it is seldom asked. */
#define REMEMBERED_MAX 32
#define REMEMBERED_BYTES_MAX (8 << 20)
/* The stacks that one read of the spool holds. */
#define STACKS_PER_READ 256

/* The series of one kind and period whose marks are in a range, which has both its ends. */
struct slice {
	enum rollup_kind kind;
	struct spool_period period;
	uint64_t low;
	uint64_t high;
};

#define MARK_SQL "bitXor(bitXor(service, version), bitXor(pod, endpoint))"

static uint64_t mark_of(const struct series *series)
{
	struct labels labels = labels_of(series);

	return labels.service ^ labels.version ^ labels.pod ^ labels.endpoint;
}

struct remembered {
	struct slice slice;
	struct tally tally;
};

struct ledger {
	struct connection *connection;
	struct spool *spool;
	struct outbox *outbox;
	uint64_t source;
	/* From then on ClickHouse has nothing of this node's; INT64_MIN until it was asked. */
	int64_t empty_from_s[ROLLUP_KIND_COUNT];
	struct remembered remembered[REMEMBERED_MAX]; /* oldest first */
	size_t remembered_count;
	/* ClickHouse has all of that minute up to the bookmark, so what follows can be sent as it is. */
	struct open_minute {
		int64_t start_s;
		int64_t bookmark; /* or 0 */
	} open[ROLLUP_KIND_COUNT];
	/* Around all that may still be in the outbox, or on its way to a replica. */
	struct slice recent[ROLLUP_KIND_COUNT];
};

struct ledger *ledger_new(struct connection *connection, struct spool *spool, struct outbox *outbox,
                          uint64_t source)
{
	struct ledger *ledger = memory_new(sizeof(*ledger));

	*ledger =
		(struct ledger){.connection = connection, .spool = spool, .outbox = outbox, .source = source};
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		ledger->empty_from_s[kind] = INT64_MIN;
	return ledger;
}

static void forget(struct ledger *ledger, size_t index)
{
	struct remembered *at = &ledger->remembered[index];

	tally_clear(&at->tally);
	memmove(at, at + 1, (--ledger->remembered_count - index) * sizeof(*at));
}

void ledger_free(struct ledger *ledger)
{
	while (ledger && ledger->remembered_count)
		forget(ledger, ledger->remembered_count - 1);
	free(ledger);
}

static int64_t end_s(const struct slice *slice)
{
	return slice->period.start_s + slice->period.length_s;
}

static bool overlap(const struct slice *a, const struct slice *b)
{
	return a->kind == b->kind && a->period.start_s < end_s(b) && b->period.start_s < end_s(a) &&
	       a->low <= b->high && b->low <= a->high;
}

/* Forgets all that overlaps the slice. Whether the slice itself was among that, and is now in `ret`. */
static bool recall(struct ledger *ledger, const struct slice *slice, struct tally *ret)
{
	bool found = false;

	for (size_t i = ledger->remembered_count; i-- > 0;) {
		struct remembered *old = &ledger->remembered[i];

		if (!overlap(&old->slice, slice))
			continue;
		if (old->slice.period.length_s == slice->period.length_s && old->slice.low == slice->low &&
		    old->slice.high == slice->high) {
			*ret = old->tally;
			old->tally = (struct tally){0};
			found = true;
		}
		forget(ledger, i);
	}
	return found;
}

/* Takes the tally over. */
static void remember(struct ledger *ledger, const struct slice *slice, struct tally *tally)
{
	size_t bytes = tally->size_bytes;

	for (size_t i = 0; i < ledger->remembered_count; i++)
		bytes += ledger->remembered[i].tally.size_bytes;
	while (ledger->remembered_count == REMEMBERED_MAX ||
	       (ledger->remembered_count && bytes > REMEMBERED_BYTES_MAX)) {
		bytes -= ledger->remembered->tally.size_bytes;
		forget(ledger, 0);
	}
	ledger->remembered[ledger->remembered_count++] = (struct remembered){*slice, *tally};
	*tally = (struct tally){0};
}

static void add_own_rows(struct sql *sql, const struct ledger *ledger, enum rollup_kind kind)
{
	sql_add(sql, " FROM %s WHERE scope = %d AND tier IN (%d, %d) AND source = %" PRIu64,
	        sums_table(kind)->name, SCOPE_ALL, TIER_MINUTE, TIER_LONE_HOUR, ledger->source);
}

static int64_t ask_number(struct ledger *ledger, const struct sql *sql)
{
	return connection_take_number(ledger->connection, connection_select_own(ledger->connection, sql));
}

/* So it is if an older copy of the database was put back, whose minutes have since been sent as their hour.
 */
static bool is_in_lone_hour_there(struct ledger *ledger, const struct slice *slice)
{
	CLEANUP(sql_clear) struct sql sql = {0};

	sql_add(&sql, "SELECT count()");
	add_own_rows(&sql, ledger, slice->kind);
	sql_add(&sql, " AND tier = %d AND start_s = %" PRId64, TIER_LONE_HOUR,
	        period_start(slice->period.start_s, HOUR_S));
	return slice->period.length_s == MINUTE_S && ask_number(ledger, &sql) > 0;
}

static bool is_empty_there(struct ledger *ledger, const struct slice *slice)
{
	int64_t *empty_from_s = &ledger->empty_from_s[slice->kind];

	if (*empty_from_s == INT64_MIN) {
		CLEANUP(sql_clear) struct sql sql = {0};

		sql_add(&sql, "SELECT max(start_s + if(tier = %d, %d, %d))", TIER_MINUTE, MINUTE_S, HOUR_S);
		add_own_rows(&sql, ledger, slice->kind);
		*empty_from_s = ask_number(ledger, &sql);
	}
	return slice->period.start_s >= *empty_from_s;
}

static void note_recent(struct ledger *ledger, const struct slice *slice)
{
	struct slice *recent = &ledger->recent[slice->kind];

	if (recent->period.length_s == 0) {
		*recent = *slice;
		return;
	}

	int64_t last_s = MAX(end_s(recent), end_s(slice));

	recent->period.start_s = MIN(recent->period.start_s, slice->period.start_s);
	recent->period.length_s = last_s - recent->period.start_s;
	recent->low = MIN(recent->low, slice->low);
	recent->high = MAX(recent->high, slice->high);
}

/* Until ClickHouse shows what this ledger has sent of the slice. */
static void wait_for_recent(struct ledger *ledger, const struct slice *slice)
{
	if (!overlap(&ledger->recent[slice->kind], slice))
		return;
	outbox_send(ledger->outbox);
	memset(ledger->recent, 0, sizeof(ledger->recent));

	struct timespec until = clock_timespec(ledger->connection->inserted_ns + SHIPPER_PAUSE_NS);

	while (ledger->connection->address.cluster &&
	       clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		continue;
}

/* False if the two sides cannot be compared. The slice is then left as ClickHouse has it. */
static bool read_back(struct ledger *ledger, const struct slice *slice, struct tally *tally)
{
	const struct sums_table *table = sums_table(slice->kind);
	CLEANUP(sql_clear) struct sql sql = {0};

	wait_for_recent(ledger, slice);
	if (is_in_lone_hour_there(ledger, slice))
		return false;
	sql_add(&sql, "SELECT " LABEL_COLUMNS ", query, subject");
	sums_add_aggregates(&sql, table, true);
	add_own_rows(&sql, ledger, slice->kind);
	sql_add(&sql,
	        " AND start_s >= %" PRId64 " AND start_s < %" PRId64 " AND " MARK_SQL " BETWEEN %" PRIu64
	        " AND %" PRIu64,
	        slice->period.start_s, end_s(slice), slice->low, slice->high);
	if (slice->period.length_s == MINUTE_S)
		sql_add(&sql, " AND tier = %d", TIER_MINUTE);
	sql_add(&sql, " GROUP BY " LABEL_COLUMNS ", query, subject LIMIT %zu",
	        READ_BACK_BYTES_MAX / sizeof(struct tally_line) + 1);
	for (struct decoder rows = connection_select_own(ledger->connection, &sql);
	     connection_next(ledger->connection, &rows);) {
		CLEANUP(measures_clear) struct measures measures = {0};
		struct tally_key key = {.labels = labels_take(&rows)};

		key.query = take_number(&rows);
		key.subject = take_number(&rows);
		sums_take_measures(&rows, table, true, &measures);
		if (tally_find(tally, &key))
			decoder_fail(&rows);
		else
			tally_add(tally, &key, &measures);
		if (tally->size_bytes > READ_BACK_BYTES_MAX)
			return false;
	}
	return true;
}

/* One visit to the spool. */
struct gathering {
	struct outbox *outbox;
	const struct slice *slice;
	struct tally tally;
	uint64_t lowest; /* of the marks that it met */
	uint64_t highest;
	bool may_start_over;
	bool is_too_large;
	bool has_too_many_names;
};

static bool wants_series(void *context, const struct series *series)
{
	const struct gathering *gathering = context;
	uint64_t mark = mark_of(series);

	return mark >= gathering->slice->low && mark <= gathering->slice->high;
}

static bool take_rollup(void *context, const struct spool_rollup *rollup)
{
	struct gathering *gathering = context;
	const struct subject *subject = rollup->subject;
	struct tally_key key = {
		.labels = outbox_name_series(gathering->outbox, rollup->series),
		.query = subject && subject->statement ? query_id(subject->system, subject->statement) : 0,
		.subject = subject ? outbox_name_subject(gathering->outbox, subject) : rollup->stack_id,
	};

	tally_widen(tally_add(&gathering->tally, &key, &rollup->measures), rollup->first_minute_s,
	            rollup->last_minute_s);
	gathering->lowest = MIN(gathering->lowest, mark_of(rollup->series));
	gathering->highest = MAX(gathering->highest, mark_of(rollup->series));
	gathering->is_too_large =
		gathering->tally.size_bytes > SLICE_BYTES_MAX && gathering->lowest < gathering->highest;
	gathering->has_too_many_names =
		gathering->may_start_over && outbox_name_bytes(gathering->outbox) > NAME_BYTES_MAX;
	return !gathering->is_too_large && !gathering->has_too_many_names;
}

void ledger_check_spool(struct connection *connection, const struct spool *spool, int error)
{
	if (error)
		connection_fail(connection, error, "cannot read the local database: %s", spool_error(spool));
}

static void check_spool(struct ledger *ledger, int error)
{
	ledger_check_spool(ledger->connection, ledger->spool, error);
}

static void name_stack(void *outbox, const struct stack *stack)
{
	outbox_name_stack(outbox, stack);
}

static void name_stacks(struct ledger *ledger, const struct tally *tally)
{
	uint64_t ids[STACKS_PER_READ];
	size_t count = 0;

	TALLY_FOR_EACH(line, tally) {
		if (!outbox_has_named(ledger->outbox, line->key.subject))
			ids[count++] = line->key.subject;
		if (count == 0 || (count < ARRAY_LENGTH(ids) && line->hh.next))
			continue;
		check_spool(ledger, spool_stacks(ledger->spool, ids, count, name_stack, ledger->outbox));
		count = 0;
		if (outbox_name_bytes(ledger->outbox) > NAME_BYTES_MAX)
			outbox_send_names(ledger->outbox);
	}
}

/* Grows with each thing that is counted. */
static int64_t weight_of(const struct tally *tally, const struct sums_table *table)
{
	uint64_t weight = 0;

	TALLY_FOR_EACH(line, tally) {
		for (size_t i = 0; i < table->figure_count; i++)
			weight += table->figures[i].is_highest
			                  ? 0
			                  : *figure_in(&line->measures, &table->figures[i]);
	}
	return (int64_t)weight;
}

/* `here` less `there`, either of which may be NULL. Whether that is anything that can be sent. */
static bool difference(enum rollup_kind kind, const struct tally_line *here, const struct tally_line *there,
                       struct measures *ret)
{
	const struct sums_table *table = sums_table(kind);
	bool differs = false;

	if (here)
		measures_merge(ret, &here->measures);
	for (const struct figure *figure = table->figures; figure < table->figures + table->figure_count;
	     figure++) {
		int64_t *value = figure_in(ret, figure);

		if (figure->is_highest)
			continue;
		*value = (int64_t)((uint64_t)*value - (there ? *figure_in(&there->measures, figure) : 0));
		/* Only a stack can rightly get lighter: by being summed under FRAME_OTHER. */
		if (*value < 0 && kind != ROLLUP_PROFILE)
			return false;
		differs |= *value != 0;
	}
	return differs &&
	       (!there || histogram_subtract(&ret->totals.latency, &there->measures.totals.latency));
}

/* Also adds it to `there`, so that this stays what ClickHouse has. */
static void add_difference(struct ledger *ledger, const struct slice *slice, const struct tally_key *key,
                           const struct tally *here, struct tally *there)
{
	const struct tally_line *own = tally_find(here, key);
	struct tally_line line = {
		.key = *key,
		.first_minute_s = own ? own->first_minute_s : slice->period.start_s,
		.last_minute_s = own ? own->last_minute_s : slice->period.start_s,
	};

	if (difference(slice->kind, own, tally_find(there, key), &line.measures)) {
		outbox_add_sum(ledger->outbox, slice->kind, slice->period, &line);
		note_recent(ledger, slice);
		tally_add(there, key, &line.measures);
	}
	measures_clear(&line.measures);
}

static void balance(struct ledger *ledger, const struct slice *slice, const struct tally *here)
{
	const struct sums_table *table = sums_table(slice->kind);
	CLEANUP(tally_clear) struct tally there = {0};
	int64_t *empty_from_s = &ledger->empty_from_s[slice->kind];

	if (!recall(ledger, slice, &there) && !is_empty_there(ledger, slice) &&
	    !read_back(ledger, slice, &there))
		return;
	/* A spool that has less has evicted some. One that has as much has only summed light stacks. */
	if (slice->kind != ROLLUP_PROFILE || weight_of(here, table) > weight_of(&there, table)) {
		if (slice->kind == ROLLUP_PROFILE)
			name_stacks(ledger, here);
		TALLY_FOR_EACH(line, here)
			add_difference(ledger, slice, &line->key, here, &there);
		TALLY_FOR_EACH(line, &there)
			add_difference(ledger, slice, &line->key, here, &there);
	}
	*empty_from_s = MAX(*empty_from_s, end_s(slice));
	remember(ledger, slice, &there);
}

/* What came after the bookmark. */
static void pass_on(struct ledger *ledger, const struct slice *slice, const struct tally *added)
{
	CLEANUP(tally_clear) struct tally there = {0};
	bool is_known = recall(ledger, slice, &there);

	if (slice->kind == ROLLUP_PROFILE)
		name_stacks(ledger, added);
	TALLY_FOR_EACH(line, added) {
		outbox_add_sum(ledger->outbox, slice->kind, slice->period, line);
		note_recent(ledger, slice);
		if (is_known)
			tally_add(&there, &line->key, &line->measures);
	}
	if (is_known && there.size_bytes <= SLICE_BYTES_MAX)
		remember(ledger, slice, &there);
}

static void gather(struct ledger *ledger, struct gathering *gathering, int64_t minute_s, int64_t bookmark,
                   struct spool_visit *ret)
{
	struct spool_visitor visitor = {wants_series, take_rollup, gathering};
	const struct slice *slice = gathering->slice;
	int visits = 0;

	do {
		if (gathering->has_too_many_names)
			outbox_send_names(ledger->outbox);
		tally_clear(&gathering->tally);
		*gathering = (struct gathering){.outbox = ledger->outbox,
		                                .slice = slice,
		                                .lowest = UINT64_MAX,
		                                .may_start_over = ++visits < NAMING_VISITS_MAX};
		check_spool(ledger,
		            spool_rollups(ledger->spool, slice->kind, minute_s, bookmark, &visitor, ret));
	} while (gathering->has_too_many_names && !gathering->is_too_large && !ledger->connection->failure);
}

/* Returns 0 once it is settled, or else the mark at which the upper of its two halves starts. */
static uint64_t try_slice(struct ledger *ledger, struct slice *slice, int64_t minute_s)
{
	struct open_minute *open = &ledger->open[slice->kind];
	struct gathering gathering = {.slice = slice};
	struct spool_visit visit = {0};

	gather(ledger, &gathering, minute_s, open->start_s == minute_s ? open->bookmark : 0, &visit);
	slice->period = visit.period;

	/* Halves are visited at different times, so no one bookmark holds for them. */
	bool is_whole = slice->high - slice->low == UINT64_MAX && !gathering.is_too_large;
	bool is_sent = is_whole && (gathering.tally.lines || visit.is_addition);

	if (open->start_s == minute_s || visit.bookmark)
		*open = (struct open_minute){minute_s, is_sent ? visit.bookmark : 0};

	CLEANUP(tally_clear) struct tally here = gathering.tally;

	if (ledger->connection->failure || !here.lines)
		return 0;
	if (!gathering.is_too_large) {
		if (visit.is_addition)
			pass_on(ledger, slice, &here);
		else
			balance(ledger, slice, &here);
		/* Never within a slice: its stacks' differences only add up together. */
		if (outbox_size_bytes(ledger->outbox) > OUTBOX_BYTES_MAX)
			outbox_send(ledger->outbox);
		return 0;
	}

	/* At the highest bit in which the marks differ, so that the slices are the same from one time to the
	 * next. */
	uint64_t bit = UINT64_C(1) << (63 - __builtin_clzll(gathering.lowest ^ gathering.highest));

	return gathering.highest & ~(bit - 1);
}

static void settle_slice(struct ledger *ledger, enum rollup_kind kind, int64_t minute_s, uint64_t low,
                         uint64_t high)
{
	uint64_t middle =
		try_slice(ledger, &(struct slice){.kind = kind, .low = low, .high = high}, minute_s);

	if (middle) {
		settle_slice(ledger, kind, minute_s, low, middle - 1);
		settle_slice(ledger, kind, minute_s, middle, high);
	}
}

void ledger_settle(struct ledger *ledger, int64_t minute_s)
{
	outbox_set_time(ledger->outbox, minute_s);
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		settle_slice(ledger, kind, minute_s, 0, UINT64_MAX);
}
