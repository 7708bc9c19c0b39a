/* The caps that no other test reaches have their counters too. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/discover/image.h"
#include "common/memory.h"
#include "common/overflow.h"
#include "storage/sqlite/weights.h"

static void each_stack_that_is_summed_counts_once(void **state)
{
	CLEANUP(weights_clear) struct weights weights = {0};

	(void)state;
	for (int stack = 1; stack <= 10; stack++)
		weights_add(&weights, (struct weight){stack, stack, stack});
	weights_trim(&weights, 10);
	assert_int_equal(overflow_count(OVERFLOW_stacks), 0);
	weights_trim(&weights, 8);
	assert_int_equal(overflow_count(OVERFLOW_stacks), 3);
	weights_trim(&weights, 5);
	assert_int_equal(overflow_count(OVERFLOW_stacks), 6);
}

static void pools_past_the_cap_are_counted(void **state)
{
	struct attacher attacher = {.closer = closer_new()};
	struct image *image = memory_new(sizeof(*image));
	int listed = 0;

	(void)state;
	*image = (struct image){.file_fd = -1, .process_count = 1, .prev = image};
	attacher.images = image;
	for (int i = 0; i < 5000; i++) {
		CLEANUP(freep) char *chars = memory_printf("pool-%d", i);
		CLEANUP(text_unrefp) struct text *name = text_from(chars);

		listed += image_pool(image, name) != NULL;
	}
	assert_int_equal(listed, 4096);
	assert_int_equal(overflow_count(OVERFLOW_targets), 5000 - listed);
	image_leave(&attacher, image);
	closer_free(attacher.closer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_stack_that_is_summed_counts_once),
		cmocka_unit_test(pools_past_the_cap_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
