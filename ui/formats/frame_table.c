#include "ui/formats/frame_table.h"

#include <uthash.h>

#include "common/memory.h"

struct frame_entry {
	uint64_t key[3];
	size_t number;
	UT_hash_handle hh;
};

size_t frame_table_number(struct frame_table *table, struct frame frame)
{
	uint64_t key[] = {text_id(frame.function), text_id(frame.file), frame.line};
	/* Ids are hashes already. Top-level code is named by its file, so the two must not cancel out. */
	unsigned hash = key[0] + 3 * key[1] + key[2];
	struct frame_entry *entry;

	HASH_FIND_BYHASHVALUE(hh, table->index, key, sizeof(key), hash, entry);
	if (entry)
		return entry->number;
	entry = memory_new(sizeof(*entry));
	memcpy(entry->key, key, sizeof(key));
	entry->number = table->count;
	HASH_ADD_BYHASHVALUE(hh, table->index, key, sizeof(key), hash, entry);
	*ARRAY_APPEND(table->frames, table->count) =
		(struct frame){text_ref(frame.function), text_ref(frame.file), frame.line};
	return entry->number;
}

void frame_table_clear(struct frame_table *table)
{
	struct frame_entry *entry = table->index;

	HASH_CLEAR(hh, table->index);
	while (entry) {
		CLEANUP(freep) struct frame_entry *done = entry;

		entry = done->hh.next;
	}
	for (size_t i = 0; i < table->count; i++) {
		text_unref(table->frames[i].function);
		text_unref(table->frames[i].file);
	}
	free(table->frames);
	*table = (struct frame_table){0};
}
