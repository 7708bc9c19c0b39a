#include "common/memory.h"

#include <stdarg.h>
#include <string.h>

static void *must(void *pointer)
{
	if (!pointer) {
		fputs("phpapm: out of memory\n", stderr);
		abort();
	}
	return pointer;
}

void *memory_new(size_t size)
{
	return must(calloc(1, size ? size : 1));
}

void *memory_resize(void *array, size_t count, size_t item_size)
{
	return must(reallocarray(array, count ? count : 1, item_size));
}

char *memory_copy_string(const char *string)
{
	return must(strdup(string));
}

char *memory_printf(const char *format, ...)
{
	char *string = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&string, format, arguments) < 0)
		string = NULL;
	va_end(arguments);
	return must(string);
}

void *memory_grow(void *array, size_t count, size_t item_size)
{
	/* The capacity is the next power of two, so it needs no field of its own. */
	if ((count & (count - 1)) == 0)
		array = memory_resize(array, count * 2, item_size);
	memset((char *)array + count * item_size, 0, item_size);
	return array;
}
