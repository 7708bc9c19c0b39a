#include "collector/doze.h"

#include <sys/param.h>

#define SILENCE_NS (10 * NS_PER_S)
/* Waking takes well under one period of the clocks. This long, and a profile has a gap worth telling. */
#define LATE_NS NS_PER_S

static void begin_if_silent(struct doze *doze, int64_t now_ns)
{
	volatile struct shared *shared = programs_shared(doze->programs);

	if (doze->is_on || now_ns - doze->active_ns < SILENCE_NS || shared->shed_level != SHED_NOTHING)
		return;
	doze->is_on = true;
	shared->roused_ns = 0;
	shared->dozing = true;
	cpus_pause(doze->cpus, true);
}

void doze_try(struct doze *doze, bool may_begin, int64_t now_ns)
{
	if (may_begin)
		begin_if_silent(doze, now_ns);
	doze->chores_ns = doze->is_on ? now_ns : 0;
}

bool doze_check(struct doze *doze, int64_t now_ns)
{
	volatile struct shared *shared = programs_shared(doze->programs);
	int64_t ring_bytes = programs_ring_bytes(doze->programs);

	/* A script that is to be adopted may first be met by a clock. */
	if (ring_bytes == doze->ring_bytes && !shared->adoptee_count)
		return false;
	doze->ring_bytes = ring_bytes;
	doze->active_ns = now_ns;
	if (!doze->is_on)
		return true;

	cpus_pause(doze->cpus, false);
	doze->is_on = false;
	shared->dozing = false;
	if (shared->roused_ns && clock_monotonic_ns() - (int64_t)shared->roused_ns > LATE_NS)
		doze->losses->counts[LOSS_late_samples]++;
	return true;
}

int doze_skipped_s(const struct doze *doze, int64_t now_ns)
{
	if (!doze->chores_ns)
		return 0;

	int passed_s = (int)(MIN(now_ns - doze->chores_ns, DOZE_CHORES_NS) / NS_PER_S);
	return MAX(passed_s - 1, 0);
}
