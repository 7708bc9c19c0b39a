/*
 * Follows the spool. Its place is kept in ClickHouse, and is only a hint of where to go on: to look at a
 * minute again changes nothing (ledger.h), and a request that is sent twice is one row to the readers.
 */
#include <errno.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/heartbeat.h"
#include "storage/clickhouse/ledger.h"
#include "storage/clickhouse/schema.h"

/* A step's share. */
#define MINUTES_PER_STEP 30
#define REQUESTS_PER_STEP 2000
#define REQUEST_BYTES_PER_STEP (4 << 20)

#define RETENTION_INTERVAL_NS (HOUR_S * NS_PER_S)

/* A power cut can take the last writes from either side. So it goes on from two minutes and 1 MiB earlier. */
#define REWOUND_BATCHES 120
#define REWOUND_POSITIONS (1 << 20)

struct shipper {
	struct connection connection;
	struct spool *spool;
	struct heartbeat *heartbeat;
	int64_t retention_s;
	int64_t requests_sent;
	bool has_claim;
	int64_t next_drop_ns;

	/* These last from one failure to the next. */
	struct outbox *outbox;
	struct ledger *ledger;
	struct spool_change change; /* the last that was settled */
	int64_t position;
	struct place resumed; /* before the rewind. No earlier place is recorded, or rewinds would add up */
	bool is_catching_up;
	int64_t kept_from_s;
	int64_t next_retention_ns;
};

int shipper_open(const struct shipper_config *config, struct shipper **ret)
{
	struct shipper *shipper = memory_new(sizeof(*shipper));
	int error = connection_open(&shipper->connection, &config->server);

	shipper->heartbeat = heartbeat_new(&shipper->connection, config->node, config->node_url);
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
	shipper->next_retention_ns = 0;
}

void shipper_free(struct shipper *shipper)
{
	if (!shipper)
		return;
	forget_progress(shipper);
	heartbeat_free(shipper->heartbeat);
	connection_close(&shipper->connection);
	spool_free(shipper->spool);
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

static void resume(struct shipper *shipper, const struct spool_state *state)
{
	struct connection *connection = &shipper->connection;

	connection->lock = state->id;
	connection_prepare_inserts(connection);
	fleet_schema_migrate(connection, &current_fleet_schema);

	struct place place = heartbeat_resume(shipper->heartbeat);

	/* Beyond the spool's end, it means that an older copy of the database was put back. */
	if (place.batch > state->last_batch || place.position > state->next_position || place.position < 0)
		place = (struct place){0};
	shipper->resumed = place;
	shipper->change = (struct spool_change){place.batch - MIN(place.batch, REWOUND_BATCHES), INT64_MIN};
	shipper->position = MAX(place.position - REWOUND_POSITIONS, 0);
	shipper->outbox = outbox_new(connection, state->id);
	shipper->ledger = ledger_new(connection, shipper->spool, shipper->outbox, state->id);
}

static void do_chores(struct shipper *shipper)
{
	struct place place = {MAX(shipper->change.batch, shipper->resumed.batch),
	                      MAX(shipper->position, shipper->resumed.position)};
	int64_t now_ns = clock_monotonic_ns();

	if (now_ns >= shipper->next_retention_ns) {
		/* Only at the start, or two nodes that disagree would undo each other's setting for ever. */
		bool insists = !heartbeat_has_beaten(shipper->heartbeat);

		shipper->kept_from_s =
			fleet_schema_retain(&shipper->connection, shipper->retention_s, insists);
		shipper->next_retention_ns = now_ns + RETENTION_INTERVAL_NS;
	}
	heartbeat_keep(shipper->heartbeat, place, shipper->is_catching_up);
}

/* This and the next return whether more waits. */
static bool settle_minutes(struct shipper *shipper)
{
	struct spool_change changes[MINUTES_PER_STEP];
	size_t count = 0;

	check_spool(shipper,
	            spool_changes(shipper->spool, shipper->change, changes, ARRAY_LENGTH(changes), &count));
	for (size_t i = 0; i < count && !shipper->connection.failure; i++) {
		if (changes[i].minute_s >= shipper->kept_from_s)
			ledger_settle(shipper->ledger, changes[i].minute_s);
		shipper->change = changes[i];
	}
	return count == ARRAY_LENGTH(changes);
}

static bool add_requests(struct shipper *shipper, const struct spool_state *state, int64_t *ret_count)
{
	struct batch *batch = batch_new();
	int64_t before = shipper->position;
	int error = spool_requests(shipper->spool, &shipper->position, REQUESTS_PER_STEP,
	                           REQUEST_BYTES_PER_STEP, batch);

	/* A damaged request is passed over. Damage that cannot be passed is a failure. */
	check_spool(shipper, error == -EUCLEAN && shipper->position > before ? 0 : error);
	for (size_t i = 0; i < batch->request_count; i++) {
		const struct request *request = batch->requests[i];

		if ((request->start_unix_us + request->wall_us) / US_PER_S < shipper->kept_from_s)
			continue;
		outbox_add_request(shipper->outbox, request);
		++*ret_count;
	}
	batch_free(batch);
	return shipper->position < state->next_position;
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
	check_spool(shipper, spool_state(shipper->spool, &state));
	if (!shipper->ledger)
		resume(shipper, &state);
	do_chores(shipper);
	/* In this order, a request that is counted is also there, unless there is a backlog. */
	shipper->is_catching_up = settle_minutes(shipper);
	if (!connection->failure)
		shipper->is_catching_up |= add_requests(shipper, &state, &request_count);
	outbox_send(shipper->outbox);
	if (connection->failure) {
		forget_progress(shipper);
		return connection->failure;
	}
	shipper->requests_sent += request_count;
	drop_old_days(shipper);
	return connection->failure ? connection->failure : shipper->is_catching_up;
}
