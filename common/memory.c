#include "common/memory.h"

#include <stdarg.h>
#include <string.h>

#define THREAD_CACHE_BYTES_MAX 1024
/* An array that grows has room for this many from its first item on. */
#define ITEMS_MIN 4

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
	if (size > THREAD_CACHE_BYTES_MAX)
		return must(calloc(1, size));

	/* glibc's calloc() passes the thread's cache by, and a compiler would turn memset() back into it. */
	void *block = must(malloc(size ? size : 1));
	explicit_bzero(block, size);
	return block;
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
	if (!count || (count >= ITEMS_MIN && (count & (count - 1)) == 0))
		array = memory_resize(array, count ? count * 2 : ITEMS_MIN, item_size);
	memset((char *)array + count * item_size, 0, item_size);
	return array;
}
