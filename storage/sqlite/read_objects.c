/* Turns numbers back into objects, each once in a read. Numbers are reused, so nothing is kept longer. */
#include <string.h>

#include "storage/sqlite/read.h"
#include "storage/sqlite/schema.h"

/* Bounds the memory that statements take in a read. */
#define LOADED_BYTES_MAX (8 << 20)

struct loaded {
	int64_t number;
	enum object_type type;
	bool wanted;       /* a series that passes the filter */
	uint64_t query_id; /* of a subject */
	union {
		struct subject subject; /* first, as the largest; it and a frame borrow their texts */
		struct frame frame;
		struct text *text;
		struct {
			struct frame *inner; /* borrows its texts too */
			uint32_t inner_count;
			uint32_t depth;
			const struct loaded *around; /* or NULL */
			struct stack *stack;         /* made when it is asked for */
		};
		struct series *series;
	};
	UT_hash_handle hh;
};

static const struct loaded *load(struct read *read, int64_t number, enum object_type type);

static struct text *decode_text(struct read *read, struct decoder *data)
{
	return read_text(read, decode_number(data));
}

static struct frame decode_frame(struct read *read, struct decoder *data)
{
	return load(read, decode_number(data), OBJECT_FRAME)->frame;
}

/* Far more than any stack has. It bounds the recursion in damaged data. */
#define STACK_NESTING_MAX 1024

static void decode_stack(struct read *read, struct decoder *data, struct loaded *object)
{
	object->inner_count = decode_count(data);
	object->inner = memory_resize(NULL, object->inner_count, sizeof(*object->inner));
	for (size_t i = 0; i < object->inner_count; i++)
		object->inner[i] = decode_frame(read, data);
	object->depth = object->inner_count;
	read->loaded_bytes += object->inner_count * sizeof(*object->inner);
	if (data->left == 0)
		return;
	if (++read->stack_nesting < STACK_NESTING_MAX) {
		object->around = load(read, decode_number(data), OBJECT_STACK);
		object->depth += object->around->depth;
	}
	read->stack_nesting--;
}

static struct stack *make_stack(const struct loaded *object)
{
	CLEANUP(freep) struct frame *frames = memory_resize(NULL, object->depth, sizeof(*frames));
	uint32_t depth = 0;

	for (const struct loaded *part = object; part; part = part->around) {
		for (uint32_t i = 0; i < part->inner_count && depth < object->depth; i++)
			frames[depth++] = part->inner[i];
	}
	return stack_new(frames, depth);
}

static bool name_passes(const char *wanted, const struct text *name)
{
	return !wanted || (name && strcmp(wanted, name->chars) == 0);
}

static void decode_series(struct read *read, struct decoder *data, struct loaded *object)
{
	struct text *service = decode_text(read, data);
	struct text *version = decode_text(read, data);
	struct text *endpoint = decode_text(read, data);
	struct text *namespace = decode_text(read, data);
	struct text *pod = decode_text(read, data);

	/* Only the writer needs the series without the endpoint. */
	if (data->left > 0)
		decode_number(data);
	object->series = series_new_in_pod(service, version, endpoint, namespace, pod);
	object->wanted = name_passes(read->filter.service, service) &&
	                 name_passes(read->filter.version, version) &&
	                 name_passes(read->filter.endpoint, endpoint) &&
	                 name_passes(read->filter.namespace, namespace) && name_passes(read->filter.pod, pod);
}

/* But for stacks, a part is of a simpler type than the whole, so damaged data cannot lead in a circle. */
static void decode_object(struct read *read, struct decoder *data, struct loaded *object)
{
	switch (object->type) {
	case OBJECT_TEXT:
		object->text = text_new((const char *)data->next, data->left);
		data->left = 0;
		break;
	case OBJECT_FRAME:
		object->frame.function = decode_text(read, data);
		object->frame.file = decode_text(read, data);
		object->frame.line = decode_number(data);
		break;
	case OBJECT_STACK:
		decode_stack(read, data, object);
		break;
	case OBJECT_SERIES:
		decode_series(read, data, object);
		break;
	case OBJECT_SUBJECT:
		object->subject.label = decode_text(read, data);
		object->subject.system = decode_text(read, data);
		object->subject.statement = decode_text(read, data);
		object->subject.place = decode_frame(read, data);
		object->query_id = query_id(object->subject.system, object->subject.statement);
		break;
	}
	database_check_decoder(read->database, data);
}

static struct loaded *fetch(struct read *read, int64_t number, enum object_type type)
{
	sqlite3_stmt *row =
		QUERY(read->database, "SELECT data FROM objects WHERE number = ?", NUMBER(number));

	if (!database_next(read->database, row))
		return NULL;

	struct decoder data = database_column_decoder(row, 0);
	CLEANUP(encoder_clear) struct encoder copy = {0};

	if (decode_number(&data) != type)
		return NULL;
	/* Loading its parts uses the same statement. */
	encode_bytes(&copy, data.next, data.left);
	data.next = copy.bytes;

	struct loaded *object = memory_new(sizeof(*object));

	object->number = number;
	object->type = type;
	decode_object(read, &data, object);

	struct loaded **table = read->loads_passing ? &read->passing : &read->loaded;

	HASH_ADD_BYHASHVALUE(hh, *table, number, sizeof(number), (unsigned)number, object);
	read->loaded_bytes += sizeof(*object) + copy.length;
	return object;
}

static struct loaded *find_in(struct loaded *table, int64_t number)
{
	struct loaded *object;

	HASH_FIND_BYHASHVALUE(hh, table, &number, sizeof(number), (unsigned)number, object);
	return object;
}

static const struct loaded *load(struct read *read, int64_t number, enum object_type type)
{
	static const struct loaded nothing;

	if (number == 0)
		return &nothing;

	struct loaded *object = find_in(read->loaded, number);

	if (!object)
		object = fetch(read, number, type);
	if (object && object->type == type)
		return object;
	database_mark_damaged(read->database);
	return &nothing;
}

struct text *read_text(struct read *read, int64_t number)
{
	return load(read, number, OBJECT_TEXT)->text;
}

struct stack *read_stack(struct read *read, int64_t number)
{
	struct loaded *object = (struct loaded *)load(read, number, OBJECT_STACK);

	if (object->type == OBJECT_STACK && !object->stack)
		object->stack = make_stack(object);
	return object->stack;
}

void read_fetch_stack(struct read *read, int64_t number)
{
	load(read, number, OBJECT_STACK);
}

static const struct loaded *load_series(struct read *read, int64_t number)
{
	return load(read, number < 0 && number != INT64_MIN ? -number : number, OBJECT_SERIES);
}

struct series *read_series(struct read *read, int64_t number)
{
	return load_series(read, number)->series;
}

const struct subject *read_subject(struct read *read, int64_t number)
{
	return &load(read, number, OBJECT_SUBJECT)->subject;
}

void read_row_subject(struct read *read, int64_t number, struct rollup_row *row)
{
	row->subject_passes =
		read->loaded_bytes > LOADED_BYTES_MAX && number && !find_in(read->loaded, number);
	if (row->subject_passes)
		read_free_loaded(TAKE(read->passing));
	read->loads_passing = row->subject_passes;

	const struct loaded *object = load(read, number, OBJECT_SUBJECT);

	read->loads_passing = false;
	row->subject_number = number;
	row->subject = &object->subject;
	row->query_id = object->query_id;
}

bool read_wants_series(struct read *read, int64_t number)
{
	return number == 0 || load_series(read, number)->wanted;
}

void read_free_loaded(void *loaded)
{
	struct loaded *table = loaded;
	struct loaded *object = table;

	HASH_CLEAR(hh, table);
	while (object) {
		struct loaded *next = object->hh.next;

		if (object->type == OBJECT_TEXT) {
			text_unref(object->text);
		} else if (object->type == OBJECT_STACK) {
			stack_unref(object->stack);
			free(object->inner);
		} else if (object->type == OBJECT_SERIES) {
			series_unref(object->series);
		}
		free(object);
		object = next;
	}
}
