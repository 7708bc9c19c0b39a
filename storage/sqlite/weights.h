/* A profile as it is stored: the weights of stacks, by their numbers. A zeroed one is empty. */
#pragma once

#include "storage/codec.h"

struct weight {
	int64_t stack; /* 0 for the sum of those that were left out */
	int64_t cpu_samples;
	int64_t wall_us;
};

struct weights {
	struct weight *rows;
	size_t count;
	uint32_t *slots; /* open addressing: uthash would triple the memory and allocate for each stack */
	size_t slot_count;
};

/* Suits CLEANUP(). */
void weights_clear(struct weights *weights);
void weights_add(struct weights *weights, struct weight weight);
/* Heaviest first, and stack 0 last. Nothing can be added afterwards. */
void weights_sort(struct weights *weights);
/* Sums the lightest under stack 0, until at most `count_max` rows are left, that one included. */
void weights_trim(struct weights *weights, size_t count_max);

void weights_encode(const struct weights *weights, struct encoder *encoder);
void weights_merge_encoded(struct weights *into, struct decoder *decoder);
