/*
 * Encoded: the count of stacks, and the wall time that a sample stands for. Then for each stack its number's
 * distance from the one before; twice its samples, plus 1 if it has more wall time than they stand for; and
 * that time. So most stacks take two bytes.
 */
#include "storage/sqlite/weights.h"

#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "common/overflow.h"
#include "storage/reader_backend.h"

#define SLOTS_MIN 64
/* The table outgrows the CPU's caches, so slots are fetched this many at a time. */
#define FETCHED_AT_ONCE 32

void weights_clear(struct weights *weights)
{
	free(weights->slots);
	*weights = (struct weights){0};
}

static size_t home_of(const struct weights *weights, int64_t stack)
{
	return ((stack * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (weights->slot_count - 1);
}

/* A slot is free while its stack is 0. */
static struct weight *find_slot(const struct weights *weights, int64_t stack)
{
	size_t index = home_of(weights, stack);

	while (weights->slots[index].stack != stack && weights->slots[index].stack != 0)
		index = (index + 1) & (weights->slot_count - 1);
	return &weights->slots[index];
}

static void make_room(struct weights *weights, size_t more)
{
	struct weights old = *weights;

	while (weights->count + more > weights->slot_count / 4 * 3)
		weights->slot_count = MAX(2 * weights->slot_count, SLOTS_MIN);
	if (weights->slot_count == old.slot_count)
		return;
	weights->slots = memory_new(weights->slot_count * sizeof(*weights->slots));
	for (size_t i = 0; i < old.slot_count; i++) {
		if (old.slots[i].stack)
			*find_slot(weights, old.slots[i].stack) = old.slots[i];
	}
	free(old.slots);
}

static void add_with_room(struct weights *weights, const struct weight *weight)
{
	struct weight *sum = weight->stack ? find_slot(weights, weight->stack) : &weights->left_out;

	weights->count += sum->stack != weight->stack;
	sum->stack = weight->stack;
	/* Damaged data may overflow. */
	sum->cpu_samples = (uint64_t)sum->cpu_samples + weight->cpu_samples;
	sum->wall_us = (uint64_t)sum->wall_us + weight->wall_us;
}

void weights_add(struct weights *weights, struct weight weight)
{
	make_room(weights, 1);
	add_with_room(weights, &weight);
}

static uint64_t sort_key(const struct weight *weight, bool by_heaviness)
{
	return by_heaviness ? ~(uint64_t)stack_heaviness(weight->cpu_samples, weight->wall_us)
	                    : (uint64_t)weight->stack;
}

/* One pass of a radix sort, which takes a fifth of qsort()'s time here. */
static void sort_by_byte(const struct weight *from, struct weight *to, size_t count, bool by_heaviness,
                         int shift)
{
	size_t starts[UINT8_MAX + 2] = {0};

	for (size_t i = 0; i < count; i++)
		starts[(uint8_t)(sort_key(&from[i], by_heaviness) >> shift) + 1]++;
	for (size_t byte = 1; byte <= UINT8_MAX; byte++)
		starts[byte] += starts[byte - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(uint8_t)(sort_key(&from[i], by_heaviness) >> shift)]++] = from[i];
}

static struct weight *sorted(const struct weights *weights, bool by_heaviness)
{
	struct weight *rows = memory_new((weights->count + 1) * sizeof(*rows));
	CLEANUP(freep) struct weight *spare = memory_new((weights->count + 1) * sizeof(*spare));
	uint64_t differing_bits = 0;
	size_t count = 0;

	for (size_t i = 0; i < weights->slot_count; i++) {
		rows[count] = weights->slots[i];
		count += weights->slots[i].stack != 0;
	}
	for (size_t i = 1; i < count; i++)
		differing_bits |= sort_key(&rows[i], by_heaviness) ^ sort_key(rows, by_heaviness);
	for (int shift = 0; differing_bits; shift += 8, differing_bits >>= 8) {
		struct weight *from = rows;

		sort_by_byte(from, spare, count, by_heaviness, shift);
		rows = spare;
		spare = from;
	}
	return rows;
}

struct weight *weights_by_heaviness(const struct weights *weights)
{
	return sorted(weights, true);
}

void weights_trim(struct weights *weights, size_t count_max)
{
	size_t count = weights->count;

	if (count + !weight_is_zero(&weights->left_out) <= count_max)
		return;

	CLEANUP(freep) struct weight *rows = weights_by_heaviness(weights);

	overflow_add(OVERFLOW_stacks, (int64_t)(count + 1 - count_max));
	memset(weights->slots, 0, weights->slot_count * sizeof(*weights->slots));
	weights->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + 1 >= count_max)
			rows[i].stack = 0;
		add_with_room(weights, &rows[i]);
	}
}

static void encode_weight(const struct weight *weight, int64_t previous, uint64_t sample_us,
                          struct encoder *encoder)
{
	uint64_t more_us = weight->wall_us - weight->cpu_samples * sample_us;

	encode_number(encoder, (uint64_t)weight->stack - previous);
	encode_number(encoder, 2 * (uint64_t)weight->cpu_samples + (more_us != 0));
	if (more_us)
		encode_number(encoder, more_us);
}

void weights_encode(const struct weights *weights, struct encoder *encoder)
{
	CLEANUP(freep) struct weight *rows = sorted(weights, false);
	bool has_left_out = !weight_is_zero(&weights->left_out);
	int64_t sample_us = 0;

	for (size_t i = 0; i < weights->count; i++) {
		int64_t each_us = rows[i].cpu_samples > 0 ? rows[i].wall_us / rows[i].cpu_samples : 0;

		if (each_us > 0 && (sample_us == 0 || each_us < sample_us))
			sample_us = each_us;
	}
	encode_number(encoder, weights->count + has_left_out);
	encode_number(encoder, sample_us);
	if (has_left_out)
		encode_weight(&weights->left_out, 0, sample_us, encoder);
	for (size_t i = 0; i < weights->count; i++)
		encode_weight(&rows[i], i ? rows[i - 1].stack : 0, sample_us, encoder);
}

static void merge_profile(struct weights *into, struct decoder *decoder)
{
	size_t left = decode_count(decoder);
	uint64_t sample_us = decode_number(decoder);
	/* A copy can stay in registers. */
	struct decoder bytes = *decoder;
	uint64_t stack = 0;

	while (left > 0) {
		struct weight fetched[FETCHED_AT_ONCE];
		size_t count = MIN(left, FETCHED_AT_ONCE);

		make_room(into, count);
		for (size_t i = 0; i < count; i++) {
			stack += decode_number(&bytes);

			uint64_t entry = decode_number(&bytes);
			uint64_t more_us = entry & 1 ? decode_number(&bytes) : 0;

			fetched[i] = (struct weight){stack, entry / 2, entry / 2 * sample_us + more_us};
			__builtin_prefetch(&into->slots[home_of(into, stack)]);
		}
		for (size_t i = 0; i < count; i++)
			add_with_room(into, &fetched[i]);
		left -= count;
	}
	*decoder = bytes;
}

void weights_merge_encoded(struct weights *into, struct decoder *decoder)
{
	while (decoder->left > 0)
		merge_profile(into, decoder);
}
