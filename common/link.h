/*
 * The socket between the collector and its HTTP process, for what is not in the store.
 *
 * It is one end of a stream socketpair. Each message is one line of JSON. The HTTP process asks
 * {"id": N, "ask": NAME}, and the collector replies {"id": N, "answer": {...}}, in order:
 *
 *   ready    {"ready": true}
 *   targets  {"targets": [{pid, service, php_version, sapi, workers, state, reason, request_probes,
 *            request_timing}]}
 *   status   {"pid", "uptime_s", "cpu_us", "memory_bytes", "losses": {cause: count}}, since the start,
 *            and "store": {trouble, set_aside, set_aside_bytes}
 *   live     {"requests": [{pid, service, endpoint, path, elapsed_us, state, stack}],
 *             "pools": [{service, busy, idle, queued}]}
 *   pools    {"pools"} alone
 *   check_store  {}; a read has failed, and the collector is to look for damage
 *
 * These take "details": {...} beside the name. A refusal is {"status": an HTTP status, "error": its words}.
 *
 *   metrics      {first} gives {"more", "rows": [{service, endpoint or system, count, errors, duration_us,
 *                first_bound_us, buckets, wall_us, time_us, queries, query_us}]}: sums since the start, from
 *                row number `first` on. Each bucket's bound is twice the one before
 *   start_trace  {service, path, endpoint, mode, budget_ms, wait_s, id} gives {id, wait_s}
 *   trace_state  {id} gives {"state": "waiting", "expired" or null}; a done one is in the store
 *   cancel_trace the same, after letting it expire unless its request has begun
 *   tracing      {timeline_every, calls_every, budget_ms, slow, max_running, max_per_second} changes those
 *                that it has, and gives all, with {max_budget_ms, calls_unavailable, running, waiting,
 *                capped, stray_hits}
 *
 * The HTTP process ends when the collector's end closes.
 */
#pragma once

#define LINK_QUESTION_BYTES_MAX 4096
#define LINK_ANSWER_BYTES_MAX (8 << 20)
