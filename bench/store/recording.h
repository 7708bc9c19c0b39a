/* The real WordPress requests that recording.py has left in a database. */
#pragma once

#include "storage/model.h"

/* Samples were taken at this many times the usual rate. */
#define RECORDING_SPEED 10

struct recording {
	struct request **requests; /* oldest first, each with the stacks of its spans and samples */
	size_t count;
	size_t sample_count;
};

/* Loads requests until it has that many samples. Logs a failure. */
int recording_load(const char *path, size_t sample_count, struct recording *ret);
/* Suits CLEANUP(). */
void recording_clear(struct recording *recording);
