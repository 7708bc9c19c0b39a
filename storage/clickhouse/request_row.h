/*
 * A kept request is a row of `requests`, to search by, and one of `request_details`, to show.
 *
 * `summary` and `detail` each start with a list of ids, after its length and in 8 bytes each. The bytes that
 * follow give texts, stacks and subjects by their place in it, from 1. The summary has the labels, the trace
 * id, path, host and failure, then start, wall time, response time and outcome. The rest of it, and the
 * detail, are as in storage/request_codec.h.
 */
#pragma once

#include "storage/clickhouse/connection.h"

struct request_rows {
	struct encoder index;
	struct encoder details;
};

struct outbox;
struct glossary;

/* Has the outbox name what the request refers to. */
void request_rows_add(struct request_rows *rows, struct outbox *outbox, uint64_t source,
                      const struct request *request);
void request_rows_send(struct request_rows *rows, struct connection *connection);

/* Tells the glossary what a summary or a detail refers to. */
void request_row_want(struct glossary *glossary, struct decoder data);
/* Once the glossary has loaded that. `detail` may be NULL. Check the decoders afterwards. */
struct request *request_row_decode(struct glossary *glossary, uint64_t id, struct decoder *summary,
                                   struct decoder *detail);
