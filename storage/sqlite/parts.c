#include "storage/sqlite/parts.h"

#include "common/memory.h"

void part_encode(struct encoder *encoder, int64_t number, const void *bytes, size_t length)
{
	encode_number(encoder, number);
	encode_number(encoder, length);
	encode_bytes(encoder, bytes, length);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left;
	const struct part *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

struct parts parts_decode_sorted(struct decoder *decoder)
{
	struct parts parts = {0};
	struct part part;

	while (part_decode(decoder, &part))
		*ARRAY_APPEND(parts.items, parts.count) = part;
	if (parts.count > 1)
		qsort(parts.items, parts.count, sizeof(*parts.items), compare_parts);
	return parts;
}

size_t parts_run_end(const struct parts *parts, size_t first)
{
	size_t end = first + 1;

	while (end < parts->count && parts->items[end].number == parts->items[first].number)
		end++;
	return end;
}
