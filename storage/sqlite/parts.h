/*
 * Bytes filed under numbers: for each part its number, its length and its bytes. Two lists of parts, joined,
 * are a list of parts again, and a number may come more than once.
 *
 * A rollup's row is parts by subject, and a journal's row is parts by series.
 */
#pragma once

#include <stdlib.h>

#include "storage/codec.h"

struct part {
	int64_t number;
	const uint8_t *bytes;
	size_t length;
};

void part_encode(struct encoder *encoder, int64_t number, const void *bytes, size_t length);

/* False at the end, or if the decoder has failed. Inline, because a read takes a million. */
static inline bool part_decode(struct decoder *decoder, struct part *ret)
{
	if (decoder->left == 0)
		return false;
	ret->number = decode_number(decoder);
	ret->length = decode_number(decoder);
	if (decoder->failed || ret->length > decoder->left) {
		decoder_fail(decoder);
		return false;
	}
	ret->bytes = decoder->next;
	decoder->next += ret->length;
	decoder->left -= ret->length;
	return true;
}

static inline struct decoder part_decoder(const struct part *part)
{
	return (struct decoder){.next = part->bytes, .left = part->length};
}

/* They point into the decoder's bytes. */
struct parts {
	struct part *items;
	size_t count;
};

/* By number. Free the items. */
struct parts parts_decode_sorted(struct decoder *decoder);
/* The index past the last part that has the same number as the one at `first`. */
size_t parts_run_end(const struct parts *parts, size_t first);

static inline void parts_clear(struct parts *parts)
{
	free(parts->items);
}
