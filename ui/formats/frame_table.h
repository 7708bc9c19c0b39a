/* Numbers frames from 0 as they are first seen, for the formats that list each one once. */
#pragma once

#include "storage/model.h"

/* Starts zeroed. */
struct frame_table {
	struct frame *frames; /* by number; the table holds references to their texts */
	size_t count;
	struct frame_entry *index;
};

/* A frame that is new gets the number `count` had. Any of its parts may be zero. */
size_t frame_table_number(struct frame_table *table, struct frame frame);
void frame_table_clear(struct frame_table *table);
