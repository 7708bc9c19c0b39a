/*
 * While no PHP runs there is nothing to sample, but the clocks would still wake each idle CPU a hundred times
 * a second. So they are stopped, and the kernel wakes us at the next request's start.
 */
#pragma once

#include "collector/kernel/cpus.h"
#include "common/clock.h"

/* How often the chores of each second are done during a doze. */
#define DOZE_CHORES_NS (4 * NS_PER_S)

struct doze {
	struct programs *programs;
	struct cpus *cpus;
	struct losses *losses;
	bool is_on;
	int64_t ring_bytes;
	int64_t active_ns; /* when that last changed */
	int64_t chores_ns; /* the latest chores, if a doze followed them; else 0 */
};

/*
 * Call it after the chores. Begins if it may, and the ring has long been silent. Read the ring again before
 * waiting for it.
 */
void doze_try(struct doze *doze, bool may_begin, int64_t now_ns);
/* Call it after each read of the ring. Returns whether PHP has stirred, which ends a doze. */
bool doze_check(struct doze *doze, int64_t now_ns);
/* How many seconds have gone without their chores since the latest ones. */
int doze_skipped_s(const struct doze *doze, int64_t now_ns);
