/* A target as libFuzzer calls it. Its seeds become files in the folder that FUZZ_SEEDS names. */
#include "tests/fuzz/target.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const struct seeds *seeds = seeds_of_target();
	const char *folder = getenv("FUZZ_SEEDS");

	(void)count;
	(void)arguments;
	for (size_t i = 0; folder && i < seeds->count; i++) {
		CLEANUP(freep) char *path = memory_printf("%s/%zu", folder, i);
		CLEANUP(fclosep) FILE *file = fopen(path, "we");

		REQUIRE(file &&
		        fwrite(seeds->items[i].bytes, 1, seeds->items[i].size, file) == seeds->items[i].size);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target_run(data, size);
	return 0;
}
