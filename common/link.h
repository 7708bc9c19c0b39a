/*
 * The socket between the collector and its HTTP process, for what is not in the store.
 *
 * It is one end of a stream socketpair. Each message is one line of JSON. The HTTP process asks
 * {"id": N, "ask": NAME}, and the collector replies {"id": N, "answer": {...}}, in order:
 *
 *   ready    {"ready": true}
 *   targets  {"targets": [{pid, service, php_version, sapi, workers, state, reason, request_probes,
 *            request_timing}]}
 *   status   {"pid", "uptime_s", "cpu_us", "memory_bytes", "losses": {cause: count}}, since the start
 *   live     {"requests": [{pid, service, endpoint, path, elapsed_us, state, stack}],
 *             "pools": [{service, busy, idle, queued}]}
 *
 * The HTTP process ends when the collector's end closes.
 */
#pragma once

#define LINK_QUESTION_BYTES_MAX 4096
#define LINK_ANSWER_BYTES_MAX (8 << 20)
