/*
 * Decides how much to shed. What is spent beyond the budget is a debt, and what is not spent pays it off: so
 * a burst sheds nothing, and over a longer time the cost averages no more than the budget.
 */
#pragma once

#include <stdint.h>

#include "bpf/records.h"

/* A debt of this many seconds' budget starts the shedding. */
#define BUDGET_BURST_S 5

struct budget {
	int64_t ns_per_s; /* 0 sheds nothing */
	int64_t debt_ns;
	enum shed_level level;
};

/* Call it about once a second. The level moves by at most one step. */
void budget_spend(struct budget *budget, int64_t cost_ns, int64_t elapsed_ns);
