#include "common/overflow.h"

#include <stdatomic.h>

static _Atomic int64_t counts[OVERFLOW_COUNT];

void overflow_add(enum overflow overflow, int64_t count)
{
	atomic_fetch_add_explicit(&counts[overflow], count, memory_order_relaxed);
}

int64_t overflow_count(enum overflow overflow)
{
	return atomic_load_explicit(&counts[overflow], memory_order_relaxed);
}
