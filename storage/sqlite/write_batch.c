#include "storage/batch_contents.h"
#include "storage/sqlite/parts.h"
#include "storage/sqlite/writer.h"

/* Routes are worked out from clients' URLs. Past this many, the oldest are forgotten. */
#define ROUTES_MAX 10000

static void encode_stacks(struct store *store, const struct batch_stack *stacks, struct encoder *data)
{
	CLEANUP(weights_clear) struct weights weights = {0};

	for (const struct batch_stack *entry = stacks; entry; entry = entry->hh.next) {
		int64_t stack = objects_add_stack(store->objects, entry->weight.stack);

		weights_add(&weights,
		            (struct weight){stack, entry->weight.cpu_samples, entry->weight.wall_us});
	}
	weights_trim(&weights, store->budget.profile_stacks);
	weights_encode(&weights, data);
}

static void encode_subject(struct store *store, const struct batch_rollup *rollup, struct encoder *data)
{
	CLEANUP(encoder_clear) struct encoder measures = {0};
	/* A script's time counts no request. A subject keeps it apart from the requests' in totals. */
	bool is_work = rollup->key.kind == ROLLUP_REQUESTS && rollup->measures.totals.count == 0;
	CLEANUP(text_unrefp) struct text *work = is_work ? text_from("work") : NULL;
	const struct subject *subject = is_work ? &(struct subject){.label = work} : &rollup->subject;

	measures_encode(&rollup->measures, &measures);
	part_encode(data, objects_add_subject(store->objects, subject), measures.bytes, measures.length);
}

static void add_rollup(struct store *store, const struct batch_rollup *rollup, struct journal_row *row)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	enum user user = row->kind == ROLLUP_PROFILE ? USER_PROFILE : USER_ROLLUP;
	int64_t marks[USER_COUNT] = {0};

	if (row->minute_s != rollup->key.start_unix_s)
		journal_flush(store, row);
	row->minute_s = rollup->key.start_unix_s;
	/* That minute's journal has been folded already. */
	if (row->minute_s + MINUTE_S <= store->upkeep.at_unix_s)
		store->upkeep.finished = false;
	marks[user] = writer_time_mark(row->minute_s);
	objects_set_marks(store->objects, marks);
	if (user == USER_PROFILE)
		encode_stacks(store, rollup->stacks, &data);
	else
		encode_subject(store, rollup, &data);
	journal_add(store, row, objects_add_series(store->objects, rollup->series), data.bytes, data.length);
}

static void add_route(struct database *database, const struct batch_route *route)
{
	EXECUTE(database, "INSERT OR REPLACE INTO routes VALUES (NULL, ?, ?)", STRING(route->service->chars),
	        STRING(route->pattern->chars));
	EXECUTE(database, "DELETE FROM routes WHERE number <= last_insert_rowid() - ?", NUMBER(ROUTES_MAX));
}

static void note_changes(struct store *store, uint64_t number, const struct batch *batch)
{
	int64_t noted_s = NO_DATA;

	for (const struct batch_rollup *rollup = batch->rollups; rollup; rollup = rollup->hh.next) {
		if (rollup->key.start_unix_s != noted_s)
			changes_note(store, number, rollup->key.start_unix_s);
		noted_s = rollup->key.start_unix_s;
	}
}

void writer_add_batch(struct store *store, uint64_t number, const struct batch *batch, bool with_detail)
{
	struct journal_row rows[ROLLUP_KIND_COUNT];

	/* Detail comes first: it marks its stacks for the profiles too. */
	for (size_t i = 0; with_detail && i < batch->request_count; i++)
		writer_add_request(store, batch->requests[i]);
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		rows[kind] = (struct journal_row){.kind = kind};
	for (const struct batch_rollup *rollup = batch->rollups; rollup; rollup = rollup->hh.next)
		add_rollup(store, rollup, &rows[rollup->key.kind]);
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		journal_flush(store, &rows[kind]);
	note_changes(store, number, batch);
	for (size_t i = 0; i < batch->route_count; i++)
		add_route(&store->database, &batch->routes[i]);
}
