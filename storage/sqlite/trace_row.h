/* A trace within its request's row. `trace` may be NULL throughout. */
#pragma once

#include "storage/sqlite/objects.h"
#include "storage/sqlite/read.h"

void trace_encode_summary(struct objects *objects, const struct trace *trace, struct encoder *data);
struct trace *trace_decode_summary(struct read *read, struct decoder *data);

void trace_encode_detail(struct objects *objects, const struct trace *trace, struct encoder *data);
void trace_decode_detail(struct read *read, struct decoder *data, struct trace *trace);
