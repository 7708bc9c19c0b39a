#include "collector/shedding/shedder.h"

#include "collector/shedding/budget.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"

#define MILLION (100 * PPM_PER_PERCENT)

static const struct step {
	const char *name;
	enum loss loss;
	const char *gives_up;
} steps[SHED_MOST + 1] = {
	[SHED_TRACES] = {"traces", LOSS_shed_traces, "automatic traces"},
	[SHED_STACKS] = {"stacks", LOSS_shed_stacks, "the callers of queries and waits"},
	[SHED_SPANS] = {"spans", LOSS_shed_spans, "queries and waits"},
	[SHED_SAMPLES] = {"samples", LOSS_shed_samples, "CPU samples"},
};

struct shedder {
	struct shedder_config config;
	struct budget budget;
	int64_t updated_ns;
	int64_t spent_ns;
	int64_t latest_ppm;
};

/* The HTTP process is left out: what it spends is asked of it, and no shedding would lessen that. */
static int64_t spent_ns(const struct shedder *shedder)
{
	return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) + shedder_cost(shedder).probes_ns;
}

struct shedder *shedder_new(const struct shedder_config *config)
{
	struct shedder *shedder = memory_new(sizeof(*shedder));

	shedder->config = *config;
	shedder->updated_ns = clock_monotonic_ns();
	shedder->spent_ns = spent_ns(shedder);
	shedder->latest_ppm = -1;
	return shedder;
}

void shedder_free(struct shedder *shedder)
{
	free(shedder);
}

static void shed(const struct shedder *shedder, enum shed_level level)
{
	const struct shedder_config *config = &shedder->config;

	log_warning("phpapm costs %.2f%% of the CPUs, over its budget of %g%%: giving up %s for now; "
	            "requests are "
	            "still counted, and --cost-budget allows more",
	            (double)shedder->latest_ppm / PPM_PER_PERCENT,
	            (double)config->budget_ppm / PPM_PER_PERCENT, steps[level].gives_up);
	programs_shared(config->programs)->shed_level = level;
	/* Their handlers have just fallen silent, but the traps are most of the cost. */
	if (level == SHED_SPANS)
		targets_rest_queries(config->targets, true);
}

static void restore(const struct shedder *shedder, enum shed_level level)
{
	const struct shedder_config *config = &shedder->config;

	if (level == SHED_SPANS) {
		targets_rest_queries(config->targets, false);
		assembler_note_gap(config->assembler);
	}
	programs_shared(config->programs)->shed_level = level - 1;
	log_info("phpapm is within its budget: %s are back", steps[level].gives_up);
}

void shedder_update(struct shedder *shedder)
{
	struct budget *budget = &shedder->budget;
	enum shed_level before = budget->level;
	int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	int64_t elapsed_ns = clock_monotonic_ns() - shedder->updated_ns;
	int64_t cost_ns = spent_ns(shedder) - shedder->spent_ns;

	shedder->updated_ns += elapsed_ns;
	shedder->spent_ns += cost_ns;
	shedder->latest_ppm = (int64_t)((double)cost_ns * MILLION / (double)(elapsed_ns * cpus));
	budget->ns_per_s = cpus * shedder->config.budget_ppm * (NS_PER_S / MILLION);
	budget_spend(budget, cost_ns, elapsed_ns);
	if (budget->level > before)
		shed(shedder, budget->level);
	else if (budget->level < before)
		restore(shedder, before);

	for (enum shed_level level = SHED_TRACES; level <= before; level++)
		shedder->config.losses->counts[steps[level].loss]++;
}

struct own_cost shedder_cost(const struct shedder *shedder)
{
	return (struct own_cost){
		.budget_ppm = shedder->config.budget_ppm,
		.latest_ppm = shedder->latest_ppm,
		.probes_ns = (int64_t)programs_shared(shedder->config.programs)->spent_ns,
		.level = shedder->budget.level,
	};
}

const char *shed_level_name(enum shed_level level)
{
	return steps[level].name;
}
