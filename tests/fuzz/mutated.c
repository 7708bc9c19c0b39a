/*
 * Runs a target on its seeds and on mutations of them. libFuzzer's own choices depend on addresses and on
 * timing. These follow from a number alone, so a test that passed once passes again.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "tests/fuzz/target.h"
#include "tests/unit/dice.h"

#define INPUT_BYTES_MAX (64 << 10)
#define CHANGES_MAX 6
#define PIECE_BYTES_MAX 24
/* For one input. It only tells a loop without end from a slow machine. */
#define TIMEOUT_S 120

/* Shared with the parent, which reports it however the child ends. */
struct input {
	uint64_t number; /* 0 for a seed as it is */
	bool running;
	size_t size;
	uint8_t bytes[INPUT_BYTES_MAX];
};

static void insert_piece(struct input *input, size_t at, struct dice *dice)
{
	const struct seeds *seeds = seeds_of_target();
	const struct seed *donor = &seeds->items[dice_below(dice, seeds->count)];
	size_t from = dice_below(dice, donor->size + 1);
	size_t length = dice_below(dice, MIN(donor->size - from, PIECE_BYTES_MAX) + 1);

	if (input->size + length > INPUT_BYTES_MAX)
		return;
	memmove(input->bytes + at + length, input->bytes + at, input->size - at);
	memcpy(input->bytes + at, donor->bytes + from, length);
	input->size += length;
}

/* Most changes move nothing, since binary formats go by offsets. */
static void change(struct input *input, struct dice *dice)
{
	static const uint8_t edges[] = {0, 1, 0x1b, 0x7f, 0x80, 0xff};
	size_t at = dice_below(dice, input->size);
	size_t length = 1 + dice_below(dice, MIN(input->size - at, sizeof(uint64_t)));

	switch (dice_below(dice, 12)) {
	case 0:
		input->size = at;
		break;
	case 1:
		input->size -= length;
		memmove(input->bytes + at, input->bytes + at + length, input->size - at);
		break;
	case 2:
	case 3:
		insert_piece(input, at, dice);
		break;
	case 4:
	case 5:
		memset(input->bytes + at, DICE_PICK(dice, edges), length);
		break;
	case 6:
	case 7:
		input->bytes[at] = input->bytes[dice_below(dice, input->size)];
		break;
	default:
		input->bytes[at] ^= 1 << dice_below(dice, 8);
	}
}

static void run(struct input *input, const struct seed *seed, uint64_t number)
{
	struct dice dice = {number};

	REQUIRE(seed->size <= INPUT_BYTES_MAX);
	input->number = number;
	input->size = seed->size;
	memcpy(input->bytes, seed->bytes, seed->size);
	for (size_t left = number ? 1 + dice_below(&dice, CHANGES_MAX) : 0; left && input->size; left--)
		change(input, &dice);

	/* In a block of the exact size, so that reading past the end is caught. */
	CLEANUP(freep) uint8_t *copy = memcpy(memory_new(input->size), input->bytes, input->size);
	alarm(TIMEOUT_S);
	input->running = true;
	target_run(copy, input->size);
	input->running = false;
}

static void run_all(struct input *input, struct seed_range numbers)
{
	const struct seeds *seeds = seeds_of_target();

	REQUIRE(seeds->count);
	for (size_t i = 0; i < seeds->count; i++)
		run(input, &seeds->items[i], 0);
	for (uint64_t number = numbers.first; number < numbers.end; number++)
		run(input, &seeds->items[number % seeds->count], number);
}

static void report(const struct input *input)
{
	CLEANUP(freep) char *shown = escaped_bytes(input->bytes, input->size);

	if (!input->running)
		printf("[  FAILED  ] %s, before its first input or after its last\n",
		       program_invocation_name);
	else if (!input->number)
		printf("[  FAILED  ] %s, on its seed \"%s\"\n", program_invocation_name, shown);
	else
		printf("[  FAILED  ] SEED=%" PRIu64 " ROUNDS=1 %s, on \"%s\"\n", input->number,
		       program_invocation_name, shown);
}

int main(void)
{
	struct seed_range numbers = seed_range(target_mutations);
	struct input *input =
		mmap(NULL, sizeof(*input), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	REQUIRE(input != MAP_FAILED);

	pid_t child = fork();
	if (child == 0) {
		run_all(input, numbers);
		return EXIT_SUCCESS;
	}
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
	if (status != 0) {
		report(input);
		return EXIT_FAILURE;
	}
	printf("[  PASSED  ] %s: its seeds and %" PRIu64 " mutations\n", program_invocation_name,
	       numbers.end - numbers.first);
	return EXIT_SUCCESS;
}
