#include "storage/sqlite/objects.h"

#include <string.h>

#include "storage/sqlite/schema.h"

/* 640 KiB, enough for a large application's busy stacks. One that is pushed out costs a lookup. */
#define KNOWN_SLOTS 16384
/* About a millisecond of scanning. The next step goes on from there. */
#define SWEEP_ROWS_MAX 8192

struct known {
	uint64_t id;
	int64_t number;
	int64_t marks[USER_COUNT];
};

struct objects {
	struct database *database;
	enum user user;
	int64_t mark;
	struct known known[KNOWN_SLOTS];
};

struct objects *objects_new(struct database *database)
{
	struct objects *objects = memory_new(sizeof(*objects));

	objects->database = database;
	return objects;
}

void objects_free(struct objects *objects)
{
	free(objects);
}

void objects_forget(struct objects *objects)
{
	memset(objects->known, 0, sizeof(objects->known));
}

void objects_set_user(struct objects *objects, enum user user, int64_t mark)
{
	objects->user = user;
	objects->mark = mark;
}

static struct known *slot_of(struct objects *objects, uint64_t id)
{
	return &objects->known[(id >> 1) % KNOWN_SLOTS];
}

/* Whether nothing has to be written for it. Its parts are then marked too. */
static bool is_settled(struct objects *objects, uint64_t id, int64_t *ret_number)
{
	const struct known *known = slot_of(objects, id);

	*ret_number = id ? known->number : 0;
	return id == 0 || (known->id == id && known->marks[objects->user] >= objects->mark);
}

/*
 * Garbage that is used again may have lost parts to a sweep, which have just been added under new numbers.
 * So its data is compared as well, and its marks, which may vouch for those parts no longer, start afresh.
 */
static int64_t put(struct objects *objects, uint64_t id, const struct encoder *data)
{
	struct database *database = objects->database;
	sqlite3_stmt *row = QUERY(database,
	                          "SELECT detail_mark, profile_mark, rollup_mark, number, data = ?2"
	                          " FROM objects WHERE id = ?1",
	                          NUMBER(id), BYTES(data));
	struct known known = {.id = id};
	bool same = false;

	if (database_next(database, row)) {
		known.number = sqlite3_column_int64(row, USER_COUNT);
		same = sqlite3_column_int(row, USER_COUNT + 1);
		for (int i = 0; same && i < USER_COUNT; i++)
			known.marks[i] = sqlite3_column_int64(row, i);
	}
	sqlite3_reset(row);
	if (!same || known.marks[objects->user] < objects->mark) {
		const char *sql = known.number ? "UPDATE objects SET detail_mark = ?2, profile_mark = ?3,"
		                                 " rollup_mark = ?4, data = ?5 WHERE id = ?1"
		                               : "INSERT INTO objects VALUES (NULL, ?1, ?2, ?3, ?4, ?5)";

		known.marks[objects->user] = objects->mark;
		EXECUTE(database, sql, NUMBER(id), NUMBER(known.marks[USER_DETAIL]),
		        NUMBER(known.marks[USER_PROFILE]), NUMBER(known.marks[USER_ROLLUP]), BYTES(data));
		if (!known.number)
			known.number = sqlite3_last_insert_rowid(database->handle);
	}

	/* Only this user's mark has been checked on the parts; those that were known before still hold. */
	struct known *slot = slot_of(objects, id);

	if (slot->id != id)
		*slot = (struct known){.id = id, .number = known.number};
	slot->marks[objects->user] = objects->mark;
	return known.number;
}

int64_t objects_add_text(struct objects *objects, const struct text *text)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	int64_t number;

	if (!text)
		return 0;
	if (is_settled(objects, text->id, &number))
		return number;
	encode_number(&data, OBJECT_TEXT);
	encode_bytes(&data, text->chars, text->length);
	return put(objects, text->id, &data);
}

static int64_t add_frame(struct objects *objects, const struct frame *frame)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	uint64_t id = frame_id(frame);
	int64_t number;

	if (is_settled(objects, id, &number))
		return number;
	encode_number(&data, OBJECT_FRAME);
	encode_number(&data, objects_add_text(objects, frame->function));
	encode_number(&data, objects_add_text(objects, frame->file));
	encode_number(&data, frame->line);
	return put(objects, id, &data);
}

int64_t objects_add_stack(struct objects *objects, const struct stack *stack)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	int64_t number;

	if (!stack)
		return 0;
	if (is_settled(objects, stack->id, &number))
		return number;
	encode_number(&data, OBJECT_STACK);
	encode_number(&data, stack->depth);
	for (uint32_t i = 0; i < stack->depth; i++)
		encode_number(&data, add_frame(objects, &stack->frames[i]));
	return put(objects, stack->id, &data);
}

int64_t objects_add_series(struct objects *objects, const struct series *series)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	int64_t number;

	if (!series)
		return 0;
	if (is_settled(objects, series->id, &number))
		return number;
	encode_number(&data, OBJECT_SERIES);
	encode_number(&data, objects_add_text(objects, series->service));
	encode_number(&data, objects_add_text(objects, series->version));
	encode_number(&data, objects_add_text(objects, series->endpoint));
	encode_number(&data, objects_add_text(objects, series->namespace));
	encode_number(&data, objects_add_text(objects, series->pod));
	return put(objects, series->id, &data);
}

int64_t objects_add_subject(struct objects *objects, const struct subject *subject)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	uint64_t id = subject_id(subject);
	int64_t number;

	if (is_settled(objects, id, &number))
		return number;
	encode_number(&data, OBJECT_SUBJECT);
	encode_number(&data, objects_add_text(objects, subject->label));
	encode_number(&data, objects_add_text(objects, subject->system));
	encode_number(&data, objects_add_text(objects, subject->statement));
	encode_number(&data, add_frame(objects, &subject->place));
	return put(objects, id, &data);
}

int64_t objects_sweep(struct objects *objects, const int64_t oldest[USER_COUNT], int64_t cursor,
                      int64_t count_max)
{
	struct database *database = objects->database;
	int64_t first = QUERY_NUMBER(database, 0, "SELECT min(number) FROM objects WHERE number >= ?",
	                             NUMBER(cursor));

	if (first == 0)
		return 0;

	int64_t deleted =
		EXECUTE(database,
	                "DELETE FROM objects WHERE number IN (SELECT number FROM objects"
	                " WHERE number >= ? AND number < ?"
	                " AND detail_mark <= ? AND profile_mark <= ? AND rollup_mark <= ? LIMIT ?)",
	                NUMBER(first), NUMBER(first + SWEEP_ROWS_MAX), NUMBER(oldest[USER_DETAIL]),
	                NUMBER(oldest[USER_PROFILE]), NUMBER(oldest[USER_ROLLUP]), NUMBER(count_max));

	if (deleted > 0)
		objects_forget(objects);
	return deleted == count_max ? first : first + SWEEP_ROWS_MAX;
}
