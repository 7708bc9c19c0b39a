#include "storage/clickhouse/heartbeat.h"

#include <errno.h>
#include <sys/random.h>

#include "common/clock.h"
#include "common/memory.h"

#define INTERVAL_NS (NODE_SEEN_S * NS_PER_S / 2)
/* A process whose last heartbeat is older than this has ended. */
#define ALIVE_S (2 * NODE_SEEN_S)

struct heartbeat {
	struct connection *connection;
	struct text *node;
	char *url;
	uint64_t run;    /* tells this process from others */
	uint64_t beat;   /* the number of the source's last heartbeat that is known */
	int64_t sent_ns; /* 0 if none was since heartbeat_resume() */
	bool has_beaten;
};

struct heartbeat *heartbeat_new(struct connection *connection, const char *node, const char *url)
{
	struct heartbeat *heartbeat = memory_new(sizeof(*heartbeat));

	heartbeat->connection = connection;
	heartbeat->node = text_from(node);
	heartbeat->url = memory_copy_string(url ? url : "");
	if (getrandom(&heartbeat->run, sizeof(heartbeat->run), GRND_NONBLOCK) < 0)
		heartbeat->run = clock_read_ns(CLOCK_REALTIME);
	return heartbeat;
}

void heartbeat_free(struct heartbeat *heartbeat)
{
	if (!heartbeat)
		return;
	text_unref(heartbeat->node);
	free(heartbeat->url);
	free(heartbeat);
}

bool heartbeat_has_beaten(const struct heartbeat *heartbeat)
{
	return heartbeat->has_beaten;
}

/* The last one's number, or 0. */
static uint64_t read_last(struct heartbeat *heartbeat, struct place *ret)
{
	struct connection *connection = heartbeat->connection;
	CLEANUP(sql_clear) struct sql sql = {0};
	uint64_t beat = 0;

	sql_add(&sql,
	        "SELECT beat, run, toInt64(now()) - seen_s, batch, position FROM nodes WHERE source = "
	        "%" PRIu64 " ORDER BY beat DESC LIMIT 1",
	        connection->lock);
	for (struct decoder rows = connection_select_own(connection, &sql);
	     connection_next(connection, &rows);) {
		beat = take_number(&rows);

		bool is_own = take_number(&rows) == heartbeat->run;
		bool is_alive = (int64_t)take_number(&rows) < ALIVE_S;

		/* Before this process has beaten, another run is only the one before it. */
		if (heartbeat->has_beaten && !is_own && is_alive && beat >= heartbeat->beat)
			connection_fail(
				connection, -EEXIST,
				"another node ships from a copy of this node's database, as after cloning a "
				"machine; on the clone, stop phpapm, remove the database and start it again");
		ret->batch = take_number(&rows);
		ret->position = (int64_t)take_number(&rows);
	}
	return beat;
}

struct place heartbeat_resume(struct heartbeat *heartbeat)
{
	struct place place = {0};
	uint64_t beat = read_last(heartbeat, &place);

	if (!heartbeat->connection->failure)
		heartbeat->beat = beat;
	heartbeat->sent_ns = 0;
	return place;
}

static char *own_url(const struct heartbeat *heartbeat)
{
	const char *url = heartbeat->url;
	const char *mark = strstr(url, SHIPPER_OWN_ADDRESS);
	const char *address = heartbeat->connection->call.local_address;
	bool is_v6 = strchr(address, ':');

	if (!mark)
		return memory_copy_string(url);
	return memory_printf("%.*s%s%s%s%s", (int)(mark - url), url, is_v6 ? "[" : "", address,
	                     is_v6 ? "]" : "", mark + strlen(SHIPPER_OWN_ADDRESS));
}

static void send_next(struct heartbeat *heartbeat, struct place place)
{
	struct connection *connection = heartbeat->connection;
	CLEANUP(encoder_clear) struct encoder row = {0};
	CLEANUP(freep) char *url = own_url(heartbeat);

	put_number(&row, connection->lock);
	put_number(&row, heartbeat->beat + 1);
	put_number(&row, heartbeat->run);
	put_string(&row, heartbeat->node->chars, heartbeat->node->length);
	put_number(&row, heartbeat->node->id);
	put_string(&row, url, strlen(url));
	put_string(&row, PHPAPM_VERSION, strlen(PHPAPM_VERSION));
	put_number(&row, place.batch);
	put_number(&row, place.position);
	connection_insert(connection,
	                  "nodes (source, beat, run, name, name_id, url, phpapm_version, batch, position)",
	                  &row);
	if (connection->failure)
		return;
	heartbeat->beat++;
	heartbeat->sent_ns = clock_monotonic_ns();
	heartbeat->has_beaten = true;
}

void heartbeat_keep(struct heartbeat *heartbeat, struct place place, bool is_catching_up)
{
	struct connection *connection = heartbeat->connection;
	int64_t age_ns = clock_monotonic_ns() - heartbeat->sent_ns;
	/* A replica may not have the last one yet. */
	bool can_check = heartbeat->sent_ns && (!connection->address.cluster || age_ns >= SHIPPER_PAUSE_NS);

	if (can_check && read_last(heartbeat, &(struct place){0}) < heartbeat->beat)
		connection_fail(connection, -ESTALE,
		                "ClickHouse at %s has lost data of this node's, which is sent again",
		                connection->address.server);
	if (!heartbeat->sent_ns || age_ns >= (is_catching_up ? SHIPPER_PAUSE_NS : INTERVAL_NS))
		send_next(heartbeat, place);
}
