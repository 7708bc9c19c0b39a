#include "storage/sqlite/objects.h"

#include <string.h>
#include <sys/param.h>

#include "storage/sqlite/schema.h"

/* 640 KiB, enough for a large application's frames and busy stacks. One that is pushed out costs a lookup. */
#define KNOWN_SETS 4096
/* With several to a set, the many stacks that are seen once do not push out the frames that they are made of.
 */
#define KNOWN_WAYS 4
/* About a millisecond of scanning. The next step goes on from there. */
#define SWEEP_ROWS_MAX 8192

#define SERIES_NAMES 5
/* Stacks share their outer frames, this many at a time. */
#define SHARED_FRAMES 4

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

static int64_t put_frames(struct objects *objects, uint64_t id, const struct frame *frames, uint32_t count,
                          int64_t around)
{
	CLEANUP(encoder_clear) struct encoder data = {0};

	encode_number(&data, OBJECT_STACK);
	encode_number(&data, count);
	for (uint32_t i = 0; i < count; i++)
		encode_number(&data, add_frame(objects, &frames[i]));
	if (around)
		encode_number(&data, around);
	return put(objects, id, &data);
}

int64_t objects_add_stack(struct objects *objects, const struct stack *stack)
{
	int64_t number;

	if (is_settled(objects, stack ? stack->id : 0, &number))
		return number;

	/* ids[n] is that of the stack of its outer n * SHARED_FRAMES frames. */
	uint32_t levels = stack->depth ? (stack->depth - 1) / SHARED_FRAMES : 0;
	CLEANUP(freep) uint64_t *ids = memory_new((levels + 1) * sizeof(*ids));
	const struct frame *outermost_end = stack->frames + stack->depth;
	uint32_t level;

	ids[0] = STACK_ID_EMPTY;
	for (level = 1; level <= levels; level++)
		ids[level] = stack_id_within(ids[level - 1], outermost_end - (size_t)level * SHARED_FRAMES,
		                             SHARED_FRAMES);
	for (level = levels; level > 0 && !is_settled(objects, ids[level], &number);)
		level--;
	if (level == 0)
		number = 0;
	while (++level <= levels)
		number = put_frames(objects, ids[level], outermost_end - (size_t)level * SHARED_FRAMES,
		                    SHARED_FRAMES, number);
	return put_frames(objects, stack->id, stack->frames, stack->depth - levels * SHARED_FRAMES, number);
}

static int64_t add_series(struct objects *objects, const struct series *series, int64_t without_endpoint)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	int64_t number;

	if (is_settled(objects, series->id, &number))
		return number;
	encode_number(&data, OBJECT_SERIES);
	encode_number(&data, objects_add_text(objects, series->service));
	encode_number(&data, objects_add_text(objects, series->version));
	encode_number(&data, objects_add_text(objects, series->endpoint));
	encode_number(&data, objects_add_text(objects, series->namespace));
	encode_number(&data, objects_add_text(objects, series->pod));
	if (without_endpoint)
		encode_number(&data, without_endpoint);
	return put(objects, series->id, &data);
}

int64_t objects_add_series(struct objects *objects, const struct series *series)
{
	int64_t number;

	if (is_settled(objects, series ? series->id : 0, &number))
		return number;
	if (!series->endpoint)
		return add_series(objects, series, 0);

	struct series *whole =
		series_new_in_pod(series->service, series->version, NULL, series->namespace, series->pod);

	number = add_series(objects, whole, 0);
	series_unref(whole);
	return add_series(objects, series, number);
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

int64_t objects_series_without_endpoint(struct objects *objects, int64_t number)
{
	sqlite3_stmt *row =
		QUERY(objects->database, "SELECT data FROM objects WHERE number = ?", NUMBER(number));

	if (!database_next(objects->database, row))
		return number;

	struct decoder data = database_column_decoder(row, 0);

	/* Past its type and its names. */
	for (int i = 0; i < 1 + SERIES_NAMES; i++)
		decode_number(&data);
	if (data.left > 0)
		number = decode_below(&data, INT64_MAX);
	database_check_decoder(objects->database, &data);
	sqlite3_reset(row);
	return number;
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
