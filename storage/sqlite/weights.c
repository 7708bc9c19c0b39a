/* Encoded: for each stack its number, its CPU samples and its wall time. */
#include "storage/sqlite/weights.h"

#include "common/memory.h"
#include "common/overflow.h"
#include "storage/reader_backend.h"

#define SLOTS_MIN 256

void weights_clear(struct weights *weights)
{
	free(weights->rows);
	free(weights->slots);
	*weights = (struct weights){0};
}

/* A slot holds a row's index plus 1, or 0 while it is free. */
static uint32_t *find_slot(const struct weights *weights, int64_t stack)
{
	size_t index = (stack * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	for (;; index++) {
		uint32_t *slot = &weights->slots[index & (weights->slot_count - 1)];

		if (*slot == 0 || weights->rows[*slot - 1].stack == stack)
			return slot;
	}
}

static void grow(struct weights *weights)
{
	weights->slot_count = weights->slot_count ? 2 * weights->slot_count : SLOTS_MIN;
	weights->rows = memory_resize(weights->rows, weights->slot_count / 2, sizeof(*weights->rows));
	free(weights->slots);
	weights->slots = memory_new(weights->slot_count * sizeof(*weights->slots));
	for (size_t i = 0; i < weights->count; i++)
		*find_slot(weights, weights->rows[i].stack) = i + 1;
}

void weights_add(struct weights *weights, struct weight weight)
{
	if (weights->count == weights->slot_count / 2)
		grow(weights);

	uint32_t *slot = find_slot(weights, weight.stack);

	if (*slot == 0) {
		weights->rows[weights->count++] = weight;
		*slot = weights->count;
		return;
	}
	weights->rows[*slot - 1].cpu_samples += weight.cpu_samples;
	weights->rows[*slot - 1].wall_us += weight.wall_us;
}

static int compare_rows(const void *left, const void *right)
{
	const struct weight *a = left;
	const struct weight *b = right;

	if (!a->stack || !b->stack)
		return !a->stack - !b->stack;
	return compare_descending(stack_heaviness(a->cpu_samples, a->wall_us),
	                          stack_heaviness(b->cpu_samples, b->wall_us));
}

void weights_sort(struct weights *weights)
{
	if (weights->count > 0)
		qsort(weights->rows, weights->count, sizeof(*weights->rows), compare_rows);
}

void weights_trim(struct weights *weights, size_t count_max)
{
	struct weights trimmed = {0};

	if (weights->count <= count_max)
		return;
	weights_sort(weights);
	for (size_t i = 0; i < weights->count; i++) {
		struct weight weight = weights->rows[i];

		if (i + 1 >= count_max && weight.stack) {
			weight.stack = 0;
			overflow_add(OVERFLOW_stacks, 1);
		}
		weights_add(&trimmed, weight);
	}
	weights_clear(weights);
	*weights = trimmed;
}

void weights_encode(const struct weights *weights, struct encoder *encoder)
{
	for (size_t i = 0; i < weights->count; i++) {
		encode_number(encoder, weights->rows[i].stack);
		encode_number(encoder, weights->rows[i].cpu_samples);
		encode_number(encoder, weights->rows[i].wall_us);
	}
}

void weights_merge_encoded(struct weights *into, struct decoder *decoder)
{
	while (decoder->left > 0) {
		struct weight weight;

		weight.stack = decode_number(decoder);
		weight.cpu_samples = decode_number(decoder);
		weight.wall_us = decode_number(decoder);
		weights_add(into, weight);
	}
}
