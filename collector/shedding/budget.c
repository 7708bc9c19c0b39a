#include "collector/shedding/budget.h"

#include <sys/param.h>

#include "common/clock.h"

/* More is forgiven, so that detail is back soon after any overload has ended. */
#define DEBT_S_MAX (2 * BUDGET_BURST_S)

void budget_spend(struct budget *budget, int64_t cost_ns, int64_t elapsed_ns)
{
	int64_t excess_ns = cost_ns - (int64_t)((double)budget->ns_per_s * (double)elapsed_ns / NS_PER_S);

	if (!budget->ns_per_s)
		return;
	budget->debt_ns = MIN(MAX(budget->debt_ns + excess_ns, 0), budget->ns_per_s * DEBT_S_MAX);
	if (excess_ns > 0 && budget->debt_ns >= budget->ns_per_s * BUDGET_BURST_S &&
	    budget->level < SHED_MOST)
		budget->level++;
	else if (!budget->debt_ns && budget->level > SHED_NOTHING)
		budget->level--;
}
