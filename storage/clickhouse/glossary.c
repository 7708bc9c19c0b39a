#include "storage/clickhouse/glossary.h"

#include <sys/param.h>
#include <uthash.h>

#include "common/memory.h"

/* Their digits stay below the 256 KiB that ClickHouse takes of a statement. */
#define IDS_PER_STATEMENT 10000

struct entry {
	uint64_t id;
	struct text *text;
	uint64_t *parts;
	size_t part_count;
	struct stack *stack; /* made when it is asked for */
	UT_hash_handle hh;
};

struct glossary {
	struct entry *entries;
	uint64_t *wanted;
	size_t wanted_count;
	size_t size_bytes;
	struct text *unknown;
	struct stack *unknown_stack;
};

struct glossary *glossary_new(void)
{
	struct glossary *glossary = memory_new(sizeof(*glossary));

	glossary->unknown = text_from(FRAME_UNKNOWN);
	glossary->unknown_stack = stack_new(&(struct frame){.function = glossary->unknown}, 1);
	return glossary;
}

void glossary_free(void *object)
{
	struct glossary *glossary = object;
	struct entry *entry = glossary->entries;

	HASH_CLEAR(hh, glossary->entries);
	while (entry) {
		struct entry *next = entry->hh.next;

		text_unref(entry->text);
		stack_unref(entry->stack);
		free(entry->parts);
		free(entry);
		entry = next;
	}
	text_unref(glossary->unknown);
	stack_unref(glossary->unknown_stack);
	free(glossary->wanted);
	free(glossary);
}

static struct entry *find(const struct glossary *glossary, uint64_t id)
{
	struct entry *entry;

	HASH_FIND_BYHASHVALUE(hh, glossary->entries, &id, sizeof(id), (unsigned)(id >> 1), entry);
	return entry;
}

void glossary_want(struct glossary *glossary, uint64_t id)
{
	if (!id || find(glossary, id))
		return;

	struct entry *entry = memory_new(sizeof(*entry));

	entry->id = id;
	HASH_ADD_BYHASHVALUE(hh, glossary->entries, id, sizeof(id), (unsigned)(id >> 1), entry);
	*ARRAY_APPEND(glossary->wanted, glossary->wanted_count) = id;
	glossary->size_bytes += sizeof(*entry);
}

static void take_entry(struct glossary *glossary, struct decoder *rows)
{
	struct entry *entry = find(glossary, take_number(rows));
	struct decoder chars = take_string(rows);
	struct decoder parts = take_array(rows, sizeof(uint64_t));

	if (rows->failed || !entry || entry->text || entry->parts)
		return;
	glossary->size_bytes += chars.left + parts.left;
	if (parts.left == 0) {
		entry->text = text_new((const char *)chars.next, chars.left);
		return;
	}
	entry->part_count = parts.left / sizeof(uint64_t);
	entry->parts = memory_resize(NULL, entry->part_count, sizeof(*entry->parts));
	for (size_t i = 0; i < entry->part_count; i++)
		entry->parts[i] = take_number(&parts);
}

static bool is_line(const struct entry *entry, size_t part)
{
	return part % FRAME_PARTS == FRAME_PARTS - 1 &&
	       (entry->part_count != SUBJECT_PARTS || part < FRAME_PARTS);
}

static void load_wanted(struct glossary *glossary, struct connection *connection, bool with_parts)
{
	CLEANUP(freep) uint64_t *ids = TAKE(glossary->wanted);
	size_t count = glossary->wanted_count;

	glossary->wanted_count = 0;
	for (size_t first = 0; first < count; first += IDS_PER_STATEMENT) {
		CLEANUP(sql_clear) struct sql sql = {0};

		sql_add(&sql, "SELECT id, text, parts FROM names PREWHERE id IN ");
		sql_add_ids(&sql, ids + first, MIN(count - first, IDS_PER_STATEMENT));
		sql_add(&sql, " LIMIT 1 BY id");
		for (struct decoder rows = connection_select(connection, &sql);
		     connection_next(connection, &rows);)
			take_entry(glossary, &rows);
	}
	for (size_t i = 0; with_parts && i < count; i++) {
		const struct entry *entry = find(glossary, ids[i]);

		for (size_t part = 0; part < entry->part_count; part++) {
			if (!is_line(entry, part))
				glossary_want(glossary, entry->parts[part]);
		}
	}
}

void glossary_load(struct glossary *glossary, struct connection *connection)
{
	load_wanted(glossary, connection, true);
	load_wanted(glossary, connection, false);
}

size_t glossary_size_bytes(const struct glossary *glossary)
{
	return glossary->size_bytes;
}

struct text *glossary_text(struct glossary *glossary, uint64_t id)
{
	const struct entry *entry = find(glossary, id);

	if (!id)
		return NULL;
	return entry && entry->text ? entry->text : glossary->unknown;
}

static struct frame frame_of(struct glossary *glossary, const uint64_t parts[FRAME_PARTS])
{
	return (struct frame){glossary_text(glossary, parts[0]), glossary_text(glossary, parts[1]), parts[2]};
}

struct stack *glossary_stack(struct glossary *glossary, uint64_t id)
{
	struct entry *entry = find(glossary, id);

	if (!id)
		return NULL;
	if (entry && entry->stack)
		return entry->stack;
	if (!entry || (!entry->parts && id != STACK_ID_EMPTY))
		return glossary->unknown_stack;

	size_t depth = entry->parts ? entry->part_count / FRAME_PARTS : 0;
	CLEANUP(freep) struct frame *frames = memory_resize(NULL, depth + 1, sizeof(*frames));

	for (size_t i = 0; i < depth; i++) {
		frames[i] = frame_of(glossary, &entry->parts[i * FRAME_PARTS]);
		if (!frames[i].function)
			frames[i].function = glossary->unknown;
	}
	entry->stack = stack_new(frames, depth);
	entry->part_count = 0;
	free(TAKE(entry->parts));
	return entry->stack;
}

struct subject glossary_subject(struct glossary *glossary, uint64_t id)
{
	const struct entry *entry = find(glossary, id);

	if (!id)
		return (struct subject){0};
	if (!entry || entry->part_count != SUBJECT_PARTS)
		return (struct subject){.label = glossary->unknown, .statement = glossary->unknown};
	return (struct subject){
		.place = frame_of(glossary, entry->parts),
		.label = glossary_text(glossary, entry->parts[FRAME_PARTS]),
		.system = glossary_text(glossary, entry->parts[FRAME_PARTS + 1]),
		.statement = glossary_text(glossary, entry->parts[FRAME_PARTS + 2]),
	};
}
