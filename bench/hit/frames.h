/* A stack in the manner of PHP's, in which each frame takes three reads. */
#pragma once

#include <linux/types.h>

#define FRAME_COUNT 20

struct fake_name {
	__u64 words[3];
};

struct fake_function {
	const struct fake_name *name;
	__u64 rest[19];
};

struct fake_frame {
	const struct fake_function *function;
	const struct fake_frame *previous;
	__u64 rest[6];
};
