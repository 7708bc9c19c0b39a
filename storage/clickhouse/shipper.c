/*
 * Follows the spool. Its place is kept in ClickHouse, and is only a hint of where to go on: to look at a
 * minute again changes nothing (ledger.h), and a request that is sent twice is one row to the readers.
 */
#include <errno.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/ledger.h"
#include "storage/clickhouse/schema.h"

/* A step's share. */
#define MINUTES_PER_STEP 30
#define REQUESTS_PER_STEP 2000
#define REQUEST_BYTES_PER_STEP (4 << 20)

#define HEARTBEAT_NS (NODE_SEEN_S * NS_PER_S / 2)
#define RETENTION_INTERVAL_NS (HOUR_S * NS_PER_S)

/* A power cut can take the last writes from either side. So it goes on from about two minutes earlier. */
#define REWOUND_BATCHES 120
#define REWOUND_POSITIONS (1 << 20)

struct place {
	struct spool_change change; /* the last that was settled */
	int64_t position;
};

static const struct place beginning = {.change = {.minute_s = INT64_MIN}};

struct shipper {
	struct connection connection;
	struct spool *spool;
	struct text *node;
	char *node_url;
	int64_t retention_s;
	int64_t requests_sent;
	bool has_claim;
	bool has_been_seen;
	int64_t next_drop_ns;

	/* These last from one failure to the next. */
	struct outbox *outbox;
	struct ledger *ledger;
	struct place place;
	int64_t kept_from_s;
	int64_t next_heartbeat_ns;
	int64_t next_retention_ns;
};

int shipper_open(const struct shipper_config *config, struct shipper **ret)
{
	struct shipper *shipper = memory_new(sizeof(*shipper));
	int error = connection_open(&shipper->connection, &config->server);

	shipper->node = text_from(config->node);
	shipper->node_url = memory_copy_string(config->node_url ? config->node_url : "");
	shipper->retention_s = config->retention_s;
	if (!error)
		error = spool_open(config->db_path, &shipper->spool);
	if (error) {
		shipper_free(shipper);
		return error;
	}
	shipper->has_claim = spool_claim(shipper->spool);
	*ret = shipper;
	return 0;
}

static void forget_progress(struct shipper *shipper)
{
	ledger_free(TAKE(shipper->ledger));
	outbox_free(TAKE(shipper->outbox));
	shipper->next_heartbeat_ns = 0;
	shipper->next_retention_ns = 0;
}

void shipper_free(struct shipper *shipper)
{
	if (!shipper)
		return;
	forget_progress(shipper);
	connection_close(&shipper->connection);
	spool_free(shipper->spool);
	text_unref(shipper->node);
	free(shipper->node_url);
	free(shipper);
}

const char *shipper_error(const struct shipper *shipper)
{
	return shipper->connection.message;
}

int64_t shipper_requests_sent(const struct shipper *shipper)
{
	return shipper->requests_sent;
}

static void check_spool(struct shipper *shipper, int error)
{
	ledger_check_spool(&shipper->connection, shipper->spool, error);
}

/* The place that was last recorded for this database. */
static struct place ask_for_place(struct shipper *shipper)
{
	struct connection *connection = &shipper->connection;
	CLEANUP(sql_clear) struct sql sql = {0};
	struct place place = beginning;

	sql_add(&sql,
	        "SELECT name_id, batch, minute_s, position FROM nodes WHERE source = %" PRIu64
	        " ORDER BY seen_s DESC, batch DESC LIMIT 1",
	        connection->lock);
	for (struct decoder rows = connection_select(connection, &sql); connection_next(connection, &rows);) {
		/* Before this process has written, another name is only this node's former one. */
		if (take_number(&rows) != shipper->node->id && shipper->has_been_seen)
			connection_fail(
				connection, -EEXIST,
				"another node ships a copy of this node's database, as after cloning a "
				"machine; stop phpapm here, remove the database, and start it again");
		place.change.batch = take_number(&rows);
		place.change.minute_s = (int64_t)take_number(&rows);
		place.position = (int64_t)take_number(&rows);
	}
	return place;
}

static void resume(struct shipper *shipper)
{
	struct connection *connection = &shipper->connection;
	struct spool_state state = {0};

	check_spool(shipper, spool_state(shipper->spool, &state));
	connection->lock = state.id;
	fleet_schema_migrate(connection, &current_fleet_schema);

	struct place place = ask_for_place(shipper);

	/* A place beyond the spool's end means that an older copy of the database was put back. */
	shipper->place = beginning;
	if (place.change.batch > REWOUND_BATCHES && place.change.batch <= state.last_batch)
		shipper->place.change.batch = place.change.batch - REWOUND_BATCHES;
	if (place.position > REWOUND_POSITIONS && place.position <= state.next_position)
		shipper->place.position = place.position - REWOUND_POSITIONS;
	shipper->outbox = outbox_new(connection, state.id);
	shipper->ledger = ledger_new(connection, shipper->spool, shipper->outbox, state.id);
}

static char *own_url(const struct shipper *shipper)
{
	const char *url = shipper->node_url;
	const char *mark = strstr(url, SHIPPER_OWN_ADDRESS);
	const char *address = shipper->connection.call.local_address;
	bool is_v6 = strchr(address, ':');

	if (!mark)
		return memory_copy_string(url);
	return memory_printf("%.*s%s%s%s%s", (int)(mark - url), url, is_v6 ? "[" : "", address,
	                     is_v6 ? "]" : "", mark + strlen(SHIPPER_OWN_ADDRESS));
}

static void send_heartbeat(struct shipper *shipper)
{
	CLEANUP(encoder_clear) struct encoder row = {0};

	ask_for_place(shipper);

	CLEANUP(freep) char *url = own_url(shipper);

	put_number(&row, shipper->connection.lock);
	put_string(&row, shipper->node->chars, shipper->node->length);
	put_number(&row, shipper->node->id);
	put_string(&row, url, strlen(url));
	put_string(&row, PHPAPM_VERSION, strlen(PHPAPM_VERSION));
	put_number(&row, shipper->place.change.batch);
	put_number(&row, shipper->place.change.minute_s);
	put_number(&row, shipper->place.position);
	connection_insert(&shipper->connection,
	                  "nodes (source, name, name_id, url, phpapm_version, batch, minute_s, position)",
	                  &row);
	shipper->has_been_seen |= !shipper->connection.failure;
}

static void do_chores(struct shipper *shipper)
{
	int64_t now_ns = clock_monotonic_ns();

	if (now_ns >= shipper->next_retention_ns) {
		/* Only at the start, or two nodes that disagree would undo each other's setting for ever. */
		shipper->kept_from_s = fleet_schema_retain(&shipper->connection, shipper->retention_s,
		                                           !shipper->has_been_seen);
		shipper->next_retention_ns = now_ns + RETENTION_INTERVAL_NS;
	}
	if (now_ns >= shipper->next_heartbeat_ns) {
		send_heartbeat(shipper);
		shipper->next_heartbeat_ns = now_ns + HEARTBEAT_NS;
	}
}

/* Whether more waits. */
static bool settle_minutes(struct shipper *shipper)
{
	struct spool_change changes[MINUTES_PER_STEP];
	size_t count = 0;

	check_spool(shipper, spool_changes(shipper->spool, shipper->place.change, changes,
	                                   ARRAY_LENGTH(changes), &count));
	for (size_t i = 0; i < count && !shipper->connection.failure; i++) {
		if (changes[i].minute_s >= shipper->kept_from_s)
			ledger_settle(shipper->ledger, changes[i].minute_s);
		shipper->place.change = changes[i];
	}
	return count == ARRAY_LENGTH(changes);
}

static bool add_requests(struct shipper *shipper, const struct spool_state *state, int64_t *ret_count)
{
	struct batch *batch = batch_new();
	int64_t before = shipper->place.position;
	int error = spool_requests(shipper->spool, &shipper->place.position, REQUESTS_PER_STEP,
	                           REQUEST_BYTES_PER_STEP, batch);

	/* A damaged request is passed over. Damage that cannot be passed is a failure. */
	check_spool(shipper, error == -EUCLEAN && shipper->place.position > before ? 0 : error);
	for (size_t i = 0; i < batch->request_count; i++) {
		const struct request *request = batch->requests[i];

		if ((request->start_unix_us + request->wall_us) / US_PER_S < shipper->kept_from_s)
			continue;
		outbox_add_request(shipper->outbox, request);
		++*ret_count;
	}
	batch_free(batch);
	return shipper->place.position < state->next_position;
}

/* A failure is told once an hour, and holds up nothing else. */
static void drop_old_days(struct shipper *shipper)
{
	int64_t now_ns = clock_monotonic_ns();

	if (now_ns < shipper->next_drop_ns)
		return;
	shipper->next_drop_ns = now_ns + RETENTION_INTERVAL_NS;
	/* Another node may have raised the retention since it was last read. */
	fleet_schema_drop_before(&shipper->connection, &current_fleet_schema,
	                         fleet_schema_retain(&shipper->connection, 0, false));
}

int shipper_step(struct shipper *shipper)
{
	struct connection *connection = &shipper->connection;
	struct spool_state state = {0};
	int64_t request_count = 0;

	connection_begin(connection, 0);
	/* A killed collector's HTTP process ships for a few seconds more. Its end too is followed by a pause.
	 */
	if (!shipper->has_claim) {
		shipper->has_claim = spool_claim(shipper->spool);
		connection_fail(connection, -EBUSY, "another process is still shipping this node's database");
		return connection->failure;
	}
	if (!shipper->ledger)
		resume(shipper);
	do_chores(shipper);
	check_spool(shipper, spool_state(shipper->spool, &state));

	/* In this order, a request that is counted is also there. */
	bool more = settle_minutes(shipper);

	if (!connection->failure)
		more |= add_requests(shipper, &state, &request_count);
	outbox_send(shipper->outbox);
	if (connection->failure) {
		forget_progress(shipper);
		return connection->failure;
	}
	shipper->requests_sent += request_count;
	drop_old_days(shipper);
	return connection->failure ? connection->failure : more;
}
