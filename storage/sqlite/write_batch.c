#include "storage/batch_contents.h"
#include "storage/sqlite/writer.h"

/* Routes are worked out from clients' URLs. Past this many, the oldest are forgotten. */
#define ROUTES_MAX 10000

static void merge_encoded(struct store *store, enum rollup_kind kind, struct decoder parts[2],
                          struct encoder *sum)
{
	CLEANUP(weights_clear) struct weights weights = {0};
	CLEANUP(measures_clear) struct measures measures = {0};

	for (int i = 0; i < 2; i++) {
		if (kind == ROLLUP_PROFILE)
			weights_merge_encoded(&weights, &parts[i]);
		else
			measures_merge_encoded(&measures, &parts[i]);
		database_check_decoder(&store->database, &parts[i]);
	}
	if (kind == ROLLUP_PROFILE) {
		weights_trim(&weights, store->budget.profile_stacks);
		weights_encode(&weights, sum);
	} else {
		measures_encode(&measures, sum);
	}
}

size_t writer_merge_rollup(struct store *store, const struct rollup_key *key, const struct encoder *data)
{
	struct database *database = &store->database;
	sqlite3_stmt *row =
		QUERY(database,
	              "SELECT number, data FROM rollups"
	              " WHERE kind = ? AND length_s = ? AND start_s = ? AND series = ? AND subject = ?",
	              NUMBER(key->kind), NUMBER(key->length_s), NUMBER(key->start_s), NUMBER(key->series),
	              NUMBER(key->subject));

	if (!database_next(database, row)) {
		EXECUTE(database, "INSERT INTO rollups VALUES (NULL, ?, ?, ?, ?, ?, ?)", NUMBER(key->kind),
		        NUMBER(key->length_s), NUMBER(key->start_s), NUMBER(key->series),
		        NUMBER(key->subject), BYTES(data));
		return data->length;
	}

	CLEANUP(encoder_clear) struct encoder sum = {0};
	int64_t number = sqlite3_column_int64(row, 0);
	struct decoder parts[] = {database_column_decoder(row, 1),
	                          {.next = data->bytes, .left = data->length}};

	merge_encoded(store, key->kind, parts, &sum);
	sqlite3_reset(row);
	EXECUTE(database, "UPDATE rollups SET data = ? WHERE number = ?", BYTES(&sum), NUMBER(number));
	return sum.length;
}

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

static void add_rollup(struct store *store, const struct batch_rollup *rollup)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	struct rollup_key key = {
		.kind = rollup->key.kind, .length_s = MINUTE_S, .start_s = rollup->key.start_unix_s};
	bool is_profile = key.kind == ROLLUP_PROFILE;

	objects_set_user(store->objects, is_profile ? USER_PROFILE : USER_ROLLUP,
	                 period_start(key.start_s, HOUR_S) + HOUR_S);
	key.series = objects_add_series(store->objects, rollup->series);
	key.subject = objects_add_subject(store->objects, &rollup->subject);
	if (is_profile)
		encode_stacks(store, rollup->stacks, &data);
	else
		measures_encode(&rollup->measures, &data);
	writer_merge_rollup(store, &key, &data);
}

static void add_route(struct database *database, const struct batch_route *route)
{
	EXECUTE(database, "INSERT OR REPLACE INTO routes VALUES (NULL, ?, ?)", STRING(route->service->chars),
	        STRING(route->pattern->chars));
	EXECUTE(database, "DELETE FROM routes WHERE number <= last_insert_rowid() - ?", NUMBER(ROUTES_MAX));
}

void writer_add_batch(struct store *store, const struct batch *batch, bool with_detail)
{
	for (const struct batch_rollup *rollup = batch->rollups; rollup; rollup = rollup->hh.next)
		add_rollup(store, rollup);
	for (size_t i = 0; with_detail && i < batch->request_count; i++)
		writer_add_request(store, batch->requests[i]);
	for (size_t i = 0; i < batch->route_count; i++)
		add_route(&store->database, &batch->routes[i]);
}
