/* Where a native function begins, and every `ret` that can end it. */
#pragma once

#include "collector/native/call_frames.h"

#define PROBE_SITES_MAX 64

struct probe_sites {
	uint64_t offsets[PROBE_SITES_MAX]; /* into the file: the returns, and last the entry */
	size_t count;
};

/* NULL, or why it cannot be probed safely. */
const char *probe_sites_find(int fd, const struct call_frames *frames, uint64_t function,
                             struct probe_sites *ret);
