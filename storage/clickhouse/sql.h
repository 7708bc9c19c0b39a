/*
 * A statement as it is put together. No text from outside ever goes into one: names are searched for by
 * their ids, and rows are sent apart from the statement. A zeroed one is empty.
 */
#pragma once

#include <inttypes.h>

#include "storage/codec.h"

struct sql {
	struct encoder text;
};

/* Suits CLEANUP(). */
void sql_clear(struct sql *sql);
void sql_add(struct sql *sql, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* In parentheses, for IN. There must be one at least. */
void sql_add_ids(struct sql *sql, const uint64_t *ids, size_t count);
const char *sql_chars(const struct sql *sql);
