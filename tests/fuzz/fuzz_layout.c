/* A layout file, as a user adds it. */
#include "offsets/layouts.h"
#include "tests/fuzz/target.h"

const int target_mutations = 3000;

void target_add_seeds(void)
{
	static const char *const built_in[] = {
#include "layouts.inc"
	};

	/* An offset that is too large for its field, but not for others. */
	const char *value = strstr(built_in[0], "frame_this = ") + strlen("frame_this = ");
	CLEANUP(freep)
	char *large = memory_printf("%.*s99%s", (int)(value - built_in[0]), built_in[0], value);

	seed_add(large, strlen(large));
	seed_add_texts(built_in, 2);
	SEED_TEXTS("\xef\xbb\xbf# A comment\r\nbuild = API1,NTS\r\nframe_bytes=65536\r\n");
}

void target_run(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = input_as_string(data, size);
	char problem[LAYOUT_PROBLEM_SIZE] = "";
	struct named_layout named;

	if (layout_parse(text, &named, problem) < 0) {
		REQUIRE(problem[0] && memchr(problem, '\0', sizeof(problem)));
		return;
	}
	REQUIRE(!problem[0] && memchr(named.build, '\0', sizeof(named.build)));
	/* The walker divides by the one, and indexes its copy of a struct with the others. */
	REQUIRE(named.layout.opline_bytes);
#define X(field) REQUIRE(named.layout.field < LAYOUT_COPY_BYTES);
	LAYOUT_COPIED_FIELDS(X)
#undef X
}
