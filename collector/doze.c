#include "collector/doze.h"

#include "common/clock.h"

#define SILENCE_NS (10 * NS_PER_S)
/* Waking takes well under one period of the clocks. This much longer, and a profile has a gap worth telling.
 */
#define LATE_NS NS_PER_S

void doze_try(struct doze *doze, int64_t now_ns)
{
	volatile struct shared *shared = programs_shared(doze->programs);

	if (doze->is_on || now_ns - doze->active_ns < SILENCE_NS || shared->shed_level != SHED_NOTHING)
		return;
	doze->is_on = true;
	shared->roused_ns = 0;
	shared->dozing = true;
	cpus_pause(doze->cpus, true);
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
		return false;

	cpus_pause(doze->cpus, false);
	doze->is_on = false;
	shared->dozing = false;
	if (shared->roused_ns && clock_monotonic_ns() - (int64_t)shared->roused_ns > LATE_NS)
		doze->losses->counts[LOSS_late_samples]++;
	return true;
}
