/* Builds a record with texts in the scratch area. */
#pragma once

#include "bpf/reader/scratch.h"

#define MESSAGE_START(scratch, member, record_type) \
	({ \
		__builtin_memset(&(scratch)->message.member, 0, sizeof((scratch)->message.member)); \
		(scratch)->message.header = (scratch)->header; \
		(scratch)->message.header.type = (record_type); \
		(scratch)->message_size = sizeof((scratch)->message.member); \
		&(scratch)->message.member; \
	})

READER_INLINE __u64 message_size(const struct scratch *scratch)
{
	return at_most(scratch->message_size, sizeof(scratch->message));
}

READER_INLINE __u8 *next_text(struct scratch *scratch)
{
	return &scratch->message.bytes[at_most(scratch->message_size, MESSAGE_START_MAX)] + 2;
}

READER_INLINE int finish_text(struct scratch *scratch, __u8 *text, __u64 prefix)
{
	text[-2] = prefix & 0xff;
	text[-1] = prefix >> 8;
	scratch->message_size += 2 + (prefix & TEXT_LENGTH_MASK);
	return 0;
}

READER_INLINE int add_unread(struct scratch *scratch, __u64 string)
{
	__u8 *text = next_text(scratch);

	__builtin_memcpy(text, &string, sizeof(string));
	return finish_text(scratch, text, sizeof(string) | TEXT_UNREAD);
}

READER_INLINE int add_empty(struct scratch *scratch)
{
	return finish_text(scratch, next_text(scratch), 0);
}

READER_STEP int add_bytes(__u32 slot, __u64 address, __u64 length, __u64 max)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;

	__u8 *text = next_text(scratch);
	__u64 kept = at_most(length < max ? length : max, STATEMENT_BYTES_MAX);
	/* What a worker has never touched is in opcache's memory, and so is the value of a zend_string. */
	if (read_user(text, kept, address) < 0)
		return add_unread(scratch, address - sizeof(struct php_string_header));
	return finish_text(scratch, text, kept | (kept < length ? TEXT_CUT : 0));
}

READER_STEP int add_c_string(__u32 slot, __u64 address, __u64 max)
{
	struct scratch *scratch = scratch_at(slot);

	if (!scratch)
		return 0;
	if (!address)
		return add_empty(scratch);

	__u8 *text = next_text(scratch);
	long size = read_user_string(text, at_most(max, STATEMENT_BYTES_MAX), address);
	if (size <= 0)
		return add_unread(scratch, address - sizeof(struct php_string_header));
	return finish_text(scratch, text, (size - 1) | ((__u64)size == max ? TEXT_CUT : 0));
}

READER_INLINE bool read_string_header(struct php_string_header *header, __u64 string)
{
	return read_user(header, sizeof(*header), string) == 0 &&
	       (header->flags & PHP_TYPE_MASK) == PHP_TYPE_STRING;
}

READER_STEP int add_php_string(__u32 slot, __u64 string, __u64 max)
{
	struct scratch *scratch = scratch_at(slot);
	struct php_string_header header;

	if (!scratch)
		return 0;
	if (!string)
		return add_empty(scratch);
	if (!read_string_header(&header, string))
		return add_unread(scratch, string);
	return add_bytes(slot, string + sizeof(header), header.length, max);
}
