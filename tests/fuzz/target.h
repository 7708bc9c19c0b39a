/* What each fuzz_NAME.c defines, and what it may use. libfuzzer.c and mutated.c drive it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/memory.h"
#include "storage/model.h"

/* Gives one input to the parser, and aborts if a property does not hold. */
void target_run(const uint8_t *data, size_t size);
/* Calls seed_add() with each input that mutations start from, and each that once showed a fault. */
void target_add_seeds(void);
/* How many `make test` tries: about half a second's worth. */
extern const int target_mutations;

struct seeds {
	struct seed {
		const uint8_t *bytes;
		size_t size;
	} * items;
	size_t count;
};

const struct seeds *seeds_of_target(void);
void seed_add(const void *bytes, size_t size);
void seed_add_texts(const char *const *texts, size_t count);
#define SEED_TEXTS(...) \
	seed_add_texts((const char *const[]){__VA_ARGS__}, ARRAY_LENGTH(((const char *const[]){__VA_ARGS__})))

#define REQUIRE(property) ((property) ? (void)0 : property_fail(__FILE__, __LINE__, #property))
__attribute__((noreturn)) void property_fail(const char *file, int line, const char *property);

/* Valid UTF-8 without control characters, as the C library judges it and not our own code. */
bool is_printable(const char *bytes, size_t length);
/* The same, with a NUL at its end, and at most that long. True for NULL. */
bool is_sound_text(const struct text *text, size_t length_max);

/* Up to its first NUL, in a block of just that size, so that reading on is caught. The caller frees it. */
char *input_as_string(const uint8_t *data, size_t size);
/* The caller closes it. */
int input_as_file(const uint8_t *data, size_t size);
