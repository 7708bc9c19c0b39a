#include "storage/clickhouse/request_row.h"

#include <uthash.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/glossary.h"
#include "storage/clickhouse/outbox.h"
#include "storage/request_codec.h"

struct place {
	uint64_t id;
	uint64_t number;
	UT_hash_handle hh;
};

/* Distinct ids, in the order in which they came. */
struct id_list {
	struct outbox *outbox;
	struct place *places;
};

static uint64_t place_of(struct id_list *list, uint64_t id)
{
	struct place *place;

	if (!id)
		return 0;
	HASH_FIND_BYHASHVALUE(hh, list->places, &id, sizeof(id), (unsigned)(id >> 1), place);
	if (!place) {
		place = memory_new(sizeof(*place));
		*place = (struct place){.id = id, .number = HASH_COUNT(list->places) + 1};
		HASH_ADD_BYHASHVALUE(hh, list->places, id, sizeof(id), (unsigned)(id >> 1), place);
	}
	return place->number;
}

/* Writes the list as an array, and empties it. */
static void put_list(struct encoder *rows, struct id_list *list)
{
	struct place *place = list->places;

	encode_number(rows, HASH_COUNT(list->places));
	HASH_CLEAR(hh, list->places);
	while (place) {
		struct place *next = place->hh.next;

		put_number(rows, place->id);
		free(place);
		place = next;
	}
}

/* Empties the list and the data. */
static void put_listed_data(struct encoder *rows, struct id_list *list, struct encoder *data)
{
	CLEANUP(encoder_clear) struct encoder whole = {0};

	put_list(&whole, list);
	encode_bytes(&whole, data->bytes, data->length);
	put_string(rows, whole.bytes, whole.length);
	data->length = 0;
}

static uint64_t number_text(void *context, const struct text *text)
{
	struct id_list *list = context;

	return place_of(list, outbox_name_text(list->outbox, text));
}

static uint64_t number_stack(void *context, const struct stack *stack)
{
	struct id_list *list = context;

	return place_of(list, outbox_name_stack(list->outbox, stack));
}

/* One of a kind for each request, these would only swell `names`. */
static void encode_own_text(struct encoder *data, const struct text *text)
{
	encode_number(data, text != NULL);
	if (text)
		put_string(data, text->chars, text->length);
}

static void encode_head(const struct request *request, struct id_list *list, struct encoder *data)
{
	const struct series *series = request->series;
	const struct text *texts[] = {series->service,      series->version, series->endpoint,
	                              series->namespace,    series->pod,     request->failure.class,
	                              request->failure.file};

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		encode_number(data, number_text(list, texts[i]));
	encode_number(data, request->failure.line);
	encode_own_text(data, request->trace_id);
	encode_own_text(data, request->path);
	encode_own_text(data, request->host);
	encode_number(data, request->start_unix_us);
	encode_number(data, request->wall_us);
	encode_number(data, request->response_us);
	encode_number(data, request->outcome);
}

static void put_index_row(struct encoder *rows, uint64_t source, const struct request *request)
{
	struct subject failure = subject_of_failure(&request->failure);
	struct labels labels = labels_of(request->series);
	struct id_list queries = {0};

	put_sized(rows, request->outcome != OUTCOME_OK || request->failure.class, 1);
	labels_put(rows, &labels);
	put_number(rows, request->start_unix_us + request->wall_us);
	put_number(rows, request->id);
	put_number(rows, source);
	put_number(rows, request->start_unix_us);
	put_number(rows, request->response_us);
	put_sized(rows, request->outcome, 1);
	put_number(rows, subject_id(&failure));
	put_number(rows, text_id(request->trace_id));
	for (size_t i = 0; i < request->span_count; i++) {
		if (request->spans[i].system)
			place_of(&queries, query_id(request->spans[i].system, request->spans[i].name));
	}
	put_list(rows, &queries);
}

void request_rows_add(struct request_rows *rows, struct outbox *outbox, uint64_t source,
                      const struct request *request)
{
	CLEANUP(encoder_clear) struct encoder data = {0};
	struct id_list list = {.outbox = outbox};
	struct numbering numbering = {number_text, number_stack, &list};

	put_index_row(&rows->index, source, request);
	put_number(&rows->details,
	           period_start((request->start_unix_us + request->wall_us) / US_PER_S, DAY_S));
	put_number(&rows->details, request->id);
	put_number(&rows->details, source);
	encode_head(request, &list, &data);
	request_encode_summary(request, &numbering, &data);
	put_listed_data(&rows->details, &list, &data);
	request_encode_detail(request, &numbering, &data);
	put_listed_data(&rows->details, &list, &data);
}

void request_rows_send(struct request_rows *rows, struct connection *connection)
{
	/* In this order, a request that can be found can be shown. */
	connection_insert(connection, "request_details (day_s, id, source, summary, detail)", &rows->details);
	connection_insert(connection,
	                  "requests (failed, " LABEL_COLUMNS
	                  ", end_us, id, source, start_us, response_us, outcome, failure, trace, queries)",
	                  &rows->index);
}

void request_row_want(struct glossary *glossary, struct decoder data)
{
	for (struct decoder ids = take_array(&data, sizeof(uint64_t)); ids.left > 0;)
		glossary_want(glossary, take_number(&ids));
}

struct listed {
	struct glossary *glossary;
	struct decoder ids;
};

/* 0 if there is no such place. */
static uint64_t id_at(const struct listed *listed, uint64_t number)
{
	struct decoder ids = listed->ids;

	if (number == 0 || number > ids.left / sizeof(uint64_t))
		return 0;
	take_bytes(&ids, (number - 1) * sizeof(uint64_t));
	return take_number(&ids);
}

static struct text *find_text(void *context, uint64_t number)
{
	const struct listed *listed = context;

	return glossary_text(listed->glossary, id_at(listed, number));
}

static struct stack *find_stack(void *context, uint64_t number)
{
	const struct listed *listed = context;

	return glossary_stack(listed->glossary, id_at(listed, number));
}

static struct text *decode_own_text(struct decoder *data)
{
	return decode_number(data) ? take_text(data) : NULL;
}

static void decode_head(struct request *request, struct listed *listed, struct decoder *data)
{
	struct text *texts[7];

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
		texts[i] = find_text(listed, decode_number(data));
	request->series = series_new_in_pod(texts[0], texts[1], texts[2], texts[3], texts[4]);
	request->failure.class = text_ref(texts[5]);
	request->failure.file = text_ref(texts[6]);
	request->failure.line = decode_number(data);
	request->trace_id = decode_own_text(data);
	request->path = decode_own_text(data);
	request->host = decode_own_text(data);
	request->start_unix_us = (int64_t)decode_number(data);
	request->wall_us = (int64_t)decode_number(data);
	request->response_us = (int64_t)decode_number(data);
	request->outcome = decode_below(data, OUTCOME_COUNT);
}

struct request *request_row_decode(struct glossary *glossary, uint64_t id, struct decoder *summary,
                                   struct decoder *detail)
{
	struct request *request = memory_new(sizeof(*request));
	struct listed listed = {glossary, take_array(summary, sizeof(uint64_t))};
	struct lookup lookup = {find_text, find_stack, &listed};

	request->id = id;
	decode_head(request, &listed, summary);
	request_decode_summary(request, &lookup, summary);
	if (detail) {
		listed.ids = take_array(detail, sizeof(uint64_t));
		request_decode_detail(request, &lookup, detail);
	}
	return request;
}
