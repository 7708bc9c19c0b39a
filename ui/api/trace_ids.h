/*
 * One trace can be asked of several nodes. Each may trace a request, and those need ids of their own. So the
 * client gets a shared id, whose last byte is 0, and the nodes get the ids that follow it. Any server can
 * then find the trace from the shared id alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most nodes that are asked for one trace, and so the most requests that it can slow. */
#define TRACE_NODES_MAX 7
#define TRACE_ID_OWN_BITS UINT64_C(0xff)

/* Whether `id` is `asked`, or one of those that share it. They follow it without a gap. */
static inline bool trace_id_stands_for(uint64_t asked, uint64_t id)
{
	return id - asked <= (asked & TRACE_ID_OWN_BITS ? 0 : TRACE_NODES_MAX);
}
