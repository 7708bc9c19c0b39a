/* What the collector tells its HTTP process. common/link.h lists the questions. */
#pragma once

#include <jansson.h>

#include "collector/output/metrics.h"
#include "collector/requests/assembler.h"
#include "collector/shedding/shedder.h"

struct answer_sources {
	struct targets *targets;
	struct assembler *assembler;
	struct writer *writer;
	const struct losses *losses;
	struct tracer *tracer;
	const struct metrics *metrics;
	const struct shedder *shedder;
	int64_t started_ns;
	int64_t ring_bytes;
	int64_t wakeups;
	bool dozing;
};

/* JSON's null for a question that does not exist. */
json_t *answer_to(const struct answer_sources *sources, const char *question, json_t *details);
