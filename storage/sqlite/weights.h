/* A profile as it is stored: the weights of stacks, by their numbers. A zeroed one is empty. */
#pragma once

#include "storage/codec.h"

struct weight {
	int64_t stack; /* 0 for the sum of those that were left out */
	int64_t cpu_samples;
	int64_t wall_us;
};

struct weights {
	struct weight
		*slots; /* open addressing: uthash would triple the memory and allocate for each stack */
	size_t slot_count;
	size_t count; /* without `left_out` */
	struct weight left_out;
};

/* Suits CLEANUP(). */
void weights_clear(struct weights *weights);
void weights_add(struct weights *weights, struct weight weight);
/* Sums the lightest under stack 0, until at most `count_max` are left, that one included. */
void weights_trim(struct weights *weights, size_t count_max);

/* Its `count` stacks, heaviest first, with room for one more. Free them. */
struct weight *weights_by_heaviness(const struct weights *weights);

static inline bool weight_is_zero(const struct weight *weight)
{
	return weight->cpu_samples == 0 && weight->wall_us == 0;
}

/* Encoded profiles, joined, decode as their sum. */
void weights_encode(const struct weights *weights, struct encoder *encoder);
void weights_merge_encoded(struct weights *into, struct decoder *decoder);
