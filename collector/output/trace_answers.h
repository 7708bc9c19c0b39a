/* The link's questions on traces. The HTTP process is not trusted, so all limits are checked here. */
#pragma once

#include "collector/output/answers.h"

json_t *answer_start_trace(const struct answer_sources *sources, json_t *details);
json_t *answer_trace_state(const struct answer_sources *sources, json_t *details);
json_t *answer_cancel_trace(const struct answer_sources *sources, json_t *details);
json_t *answer_tracing(const struct answer_sources *sources, json_t *details);
