#include "tests/fuzz/target.h"

#include <locale.h>
#include <sys/mman.h>
#include <wchar.h>

#define UNICODE_MAX 0x10ffff

static struct seeds seeds;

const struct seeds *seeds_of_target(void)
{
	if (!seeds.count)
		target_add_seeds();
	return &seeds;
}

void seed_add(const void *bytes, size_t size)
{
	*ARRAY_APPEND(seeds.items, seeds.count) = (struct seed){memcpy(memory_new(size), bytes, size), size};
}

void seed_add_texts(const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		seed_add(texts[i], strlen(texts[i]));
}

void property_fail(const char *file, int line, const char *property)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
	abort();
}

bool is_printable(const char *bytes, size_t length)
{
	static locale_t utf8;
	bool printable = true;

	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	REQUIRE(utf8);

	locale_t before = uselocale(utf8);
	for (size_t at = 0, size; printable && at < length; at += size) {
		wchar_t code = 0;

		size = mbrtowc(&code, bytes + at, length - at, &(mbstate_t){0});
		printable = size <= length - at && code >= ' ' && (code < 0x7f || code > 0x9f) &&
		            code <= UNICODE_MAX;
	}
	uselocale(before);
	return printable;
}

bool is_sound_text(const struct text *text, size_t length_max)
{
	return !text || (text->length <= length_max && !text->chars[text->length] &&
	                 is_printable(text->chars, text->length));
}

char *input_as_string(const uint8_t *data, size_t size)
{
	size_t length = size ? strnlen((const char *)data, size) : 0;

	return memcpy(memory_new(length + 1), data, length);
}

int input_as_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}
