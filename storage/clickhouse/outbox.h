/*
 * One node's rows on their way into ClickHouse.
 *
 * Each table's rows go as one insert into one partition, which ClickHouse applies whole or not at all. Names
 * go before the rows that use them, once for each day, so they are dropped with the last of those.
 */
#pragma once

#include "storage/clickhouse/tally.h"
#include "storage/spool.h"

struct outbox;

/* Borrows the connection. */
struct outbox *outbox_new(struct connection *connection, uint64_t source);
void outbox_free(struct outbox *outbox);

/* Call it before adding anything of that time. On another day, it sends what it has. */
void outbox_set_time(struct outbox *outbox, int64_t unix_s);

/* Each returns the id; 0 for NULL or nothing. */
uint64_t outbox_name_text(struct outbox *outbox, const struct text *text);
uint64_t outbox_name_stack(struct outbox *outbox, const struct stack *stack);
uint64_t outbox_name_subject(struct outbox *outbox, const struct subject *subject);
struct labels outbox_name_series(struct outbox *outbox, const struct series *series);
bool outbox_has_named(const struct outbox *outbox, uint64_t id);
/* Of the names that wait. They can be sent at any time. */
size_t outbox_name_bytes(const struct outbox *outbox);
void outbox_send_names(struct outbox *outbox);

/* Adds to each scope and tier. The key's scope, tier and start are ignored. */
void outbox_add_sum(struct outbox *outbox, enum rollup_kind kind, struct spool_period period,
                    const struct tally_line *line);
/* Sets the time itself. */
void outbox_add_request(struct outbox *outbox, const struct request *request);

size_t outbox_size_bytes(const struct outbox *outbox);
/* After a failure of the connection, it is not known what has arrived: free the outbox. */
void outbox_send(struct outbox *outbox);
