/* The collector's count of what went missing since it started. Only its main thread uses it. */
#pragma once

#include <stdint.h>

#include "storage/losses.h"

struct losses {
	int64_t counts[LOSS_COUNT];
};

static inline const char *loss_name(enum loss loss)
{
#define X(name, meaning) #name,
	static const char *const names[] = {LOSSES(X)};
#undef X

	return names[loss];
}
