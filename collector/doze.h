/*
 * While no PHP runs there is nothing to sample, but the clocks would still wake each idle CPU a hundred times
 * a second. So they are stopped, and the kernel wakes us at the next request's start.
 */
#pragma once

#include "collector/kernel/cpus.h"

struct doze {
	struct programs *programs;
	struct cpus *cpus;
	struct losses *losses;
	bool is_on;
	int64_t ring_bytes;
	int64_t active_ns; /* when that last changed */
};

/* Begins if the ring has long been silent. Read the ring again before waiting for it. */
void doze_try(struct doze *doze, int64_t now_ns);
/* Call it after each read of the ring. Ends the doze if PHP has stirred, and returns whether it did that. */
bool doze_check(struct doze *doze, int64_t now_ns);
