/*
 * A node's row in `nodes`: that it is there, where it can be reached, and how far it has shipped. Reading the
 * row back also tells whether ClickHouse has lost its data, and whether another process ships as the same
 * source.
 */
#pragma once

#include "storage/clickhouse/connection.h"

/* In the spool. */
struct place {
	uint64_t batch;
	int64_t position;
};

struct heartbeat;

/* Borrows the connection, whose lock is the source. `url` is as in shipper_config. */
struct heartbeat *heartbeat_new(struct connection *connection, const char *node, const char *url);
void heartbeat_free(struct heartbeat *heartbeat);

/* Whether this process has ever sent one. */
bool heartbeat_has_beaten(const struct heartbeat *heartbeat);

/* The last place that was recorded; zeroed if there is none. The next heartbeat is then due at once. */
struct place heartbeat_resume(struct heartbeat *heartbeat);
/* Checks that the last one is still there, and sends another if it is due: sooner if `is_catching_up`. */
void heartbeat_keep(struct heartbeat *heartbeat, struct place place, bool is_catching_up);
