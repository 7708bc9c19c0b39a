/* Reads the texts that follow a record's struct. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct record_texts {
	const char *at;
	const char *end;
};

struct record_text {
	const char *bytes; /* without a NUL, and never NULL */
	size_t length;
	bool cut;
	uint64_t unread; /* if not 0, the text is empty and this is the address of its zend_string */
};

/* `size` is the whole record's, and at least its struct's. */
#define RECORD_TEXTS(record, size) \
	((struct record_texts){(const char *)((record) + 1), (const char *)(record) + (size)})

/* A text that is not there is empty. */
struct record_text record_texts_next(struct record_texts *texts);
