#include "storage/sqlite/objects.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "storage/sqlite/schema.h"

/* 640 KiB, enough for a large application's frames and busy stacks. One that is pushed out costs a lookup. */
#define KNOWN_SETS 4096
/* With several to a set, the many stacks that are seen once do not push out the frames that they are made of.
 */
#define KNOWN_WAYS 4
/* About a millisecond of scanning. The next step goes on from there. */
#define SWEEP_ROWS_MAX 8192

struct known {
	uint64_t id;
	int64_t number;
	int64_t marks[USER_COUNT];
};

struct objects {
	struct database *database;
	int64_t marks[USER_COUNT];
	int64_t sweep_oldest[USER_COUNT];
	int64_t sweep_from; /* the highest number that is left to look at; 0 between sweeps */
	struct known known[KNOWN_SETS][KNOWN_WAYS]; /* the last used first */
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

static void forget(struct objects *objects)
{
	memset(objects->known, 0, sizeof(objects->known));
}

void objects_reset(struct objects *objects)
{
	forget(objects);
	objects->sweep_from = 0;
}

void objects_set_marks(struct objects *objects, const int64_t marks[USER_COUNT])
{
	for (int user = 0; user < USER_COUNT; user++) {
		objects->marks[user] = marks[user];
		/* Data may come that is older than all there was when the sweep began. */
		if (marks[user])
			objects->sweep_oldest[user] = MIN(objects->sweep_oldest[user], marks[user] - 1);
	}
}

/* Its number is 0 if it is not stored. */
static struct known look_up(struct objects *objects, uint64_t id)
{
	sqlite3_stmt *row =
		QUERY(objects->database,
	              "SELECT detail_mark, profile_mark, rollup_mark, number FROM objects WHERE id = ?",
	              NUMBER(id));
	struct known known = {.id = id};

	if (database_next(objects->database, row)) {
		known.number = sqlite3_column_int64(row, USER_COUNT);
		for (int user = 0; user < USER_COUNT; user++)
			known.marks[user] = sqlite3_column_int64(row, user);
	}
	sqlite3_reset(row);
	return known;
}

/* Valid until the next call. */
static struct known *find(struct objects *objects, uint64_t id)
{
	struct known *set = objects->known[(id >> 1) % KNOWN_SETS];
	size_t way = 0;

	if (set->id == id)
		return set;
	while (way < KNOWN_WAYS - 1 && set[way].id != id)
		way++;

	struct known known = set[way].id == id ? set[way] : look_up(objects, id);

	memmove(set + 1, set, way * sizeof(*set));
	*set = known;
	return set;
}

/* Whether nothing has to be written for it, nor for its parts. */
static bool is_settled(struct objects *objects, uint64_t id, int64_t *ret_number)
{
	*ret_number = 0;
	if (id == 0)
		return true;

	const struct known *known = find(objects, id);

	*ret_number = known->number;
	for (int user = 0; user < USER_COUNT; user++) {
		if (known->marks[user] < objects->marks[user])
			return false;
	}
	return known->number != 0;
}

static int64_t put(struct objects *objects, uint64_t id, const struct encoder *data)
{
	struct database *database = objects->database;
	struct known *known = find(objects, id);
	const int64_t *marks = known->marks;

	for (int user = 0; user < USER_COUNT; user++)
		known->marks[user] = MAX(marks[user], objects->marks[user]);
	if (known->number) {
		EXECUTE(database,
		        "UPDATE objects SET detail_mark = ?, profile_mark = ?, rollup_mark = ? WHERE number "
		        "= ?",
		        NUMBER(marks[USER_DETAIL]), NUMBER(marks[USER_PROFILE]), NUMBER(marks[USER_ROLLUP]),
		        NUMBER(known->number));
	} else {
		EXECUTE(database, "INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?)", NUMBER(id),
		        NUMBER(marks[USER_DETAIL]), NUMBER(marks[USER_PROFILE]), NUMBER(marks[USER_ROLLUP]),
		        BYTES(data));
		known->number = sqlite3_last_insert_rowid(database->handle);
	}
	return known->number;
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

uint64_t objects_series_without_endpoint(struct objects *objects, int64_t number)
{
	sqlite3_stmt *row =
		QUERY(objects->database, "SELECT data FROM objects WHERE number = ?", NUMBER(number));

	if (!database_next(objects->database, row))
		return 0;

	struct decoder data = database_column_decoder(row, 0);
	/* Its type, service, version, endpoint, namespace and pod. */
	uint64_t parts[6];

	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
		parts[i] = decode_number(&data);
	parts[3] = 0;
	database_check_decoder(objects->database, &data);
	sqlite3_reset(row);
	return XXH3_64bits(parts, sizeof(parts));
}

void objects_begin_sweep(struct objects *objects, const int64_t oldest[USER_COUNT])
{
	memcpy(objects->sweep_oldest, oldest, sizeof(objects->sweep_oldest));
	objects->sweep_from = INT64_MAX;
}

bool objects_sweep(struct objects *objects, int64_t count_max)
{
	struct database *database = objects->database;
	const int64_t *oldest = objects->sweep_oldest;

	if (objects->sweep_from == 0)
		return false;

	int64_t highest = QUERY_NUMBER(database, 0, "SELECT max(number) FROM objects WHERE number <= ?",
	                               NUMBER(objects->sweep_from));
	int64_t next = MAX(highest - SWEEP_ROWS_MAX, 0);
	int64_t deleted =
		EXECUTE(database,
	                "DELETE FROM objects WHERE number IN (SELECT number FROM objects"
	                " WHERE number > ? AND number <= ?"
	                " AND detail_mark <= ? AND profile_mark <= ? AND rollup_mark <= ?"
	                " ORDER BY number DESC LIMIT ?)",
	                NUMBER(next), NUMBER(highest), NUMBER(oldest[USER_DETAIL]),
	                NUMBER(oldest[USER_PROFILE]), NUMBER(oldest[USER_ROLLUP]), NUMBER(count_max));

	if (deleted > 0)
		forget(objects);
	objects->sweep_from = deleted == count_max ? highest : next;
	return true;
}
