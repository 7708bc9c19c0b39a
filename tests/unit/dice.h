/* Choices that follow from a seed, for tests that make up their input. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/memory.h"

struct dice {
	uint64_t state; /* starts as the seed */
};

/* From 0 to `count` - 1. */
size_t dice_below(struct dice *dice, size_t count);
bool dice_one_in(struct dice *dice, size_t count);

#define DICE_PICK(dice, array) ((array)[dice_below((dice), ARRAY_LENGTH(array))])
#define DICE_ONE_OF(dice, ...) DICE_PICK((dice), ((const char *const[]){__VA_ARGS__}))

/* The seeds that a test tries: `usual` of them from 1 on, unless SEED or ROUNDS is in the environment. */
struct seed_range {
	uint64_t first;
	uint64_t end;
};

struct seed_range seed_range(uint64_t usual);

/* As a C string's inside, for a failure's message. The caller frees it. */
char *escaped_bytes(const void *bytes, size_t length);
