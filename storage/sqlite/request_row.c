/*
 * A kept request as a row, both ways. Objects are given by their numbers.
 *
 * summary: method, pid, status, signal, partial, peak memory, spans dropped, and the count and values of
 *          time_us (none if it was not measured).
 * detail:  the failure's stack; then spans, samples and the profile, each list after its length.
 * Each ends with its part of the trace: see trace_row.c.
 */
#include "common/clock.h"
#include "storage/sqlite/read.h"
#include "storage/sqlite/trace_row.h"
#include "storage/sqlite/writer.h"

/* What a row takes besides its texts and blobs, with its entries in the indexes. */
#define ROW_OVERHEAD_BYTES 128

enum column {
	COLUMN_ID,
	COLUMN_SERIES,
	COLUMN_START,
	COLUMN_END,
	COLUMN_RESPONSE,
	COLUMN_OUTCOME,
	COLUMN_FAILURE,
	COLUMN_TRACE_ID,
	COLUMN_PATH,
	COLUMN_HOST,
	COLUMN_SUMMARY,
	COLUMN_DETAIL,
};

static void encode_summary(struct objects *objects, const struct request *request, struct encoder *data)
{
	size_t time_count = request->has_time ? TIME_KIND_COUNT : 0;

	encode_number(data, objects_add_text(objects, request->method));
	encode_number(data, request->pid);
	encode_number(data, request->status);
	encode_number(data, request->signal);
	encode_number(data, request->partial);
	encode_number(data, request->memory_peak_bytes);
	encode_number(data, request->spans_dropped);
	encode_number(data, time_count);
	for (size_t i = 0; i < time_count; i++)
		encode_number(data, request->time_us[i]);
	trace_encode_summary(objects, request->trace, data);
}

static struct text *decode_text(struct read *read, struct decoder *data)
{
	return text_ref(read_text(read, decode_number(data)));
}

static struct stack *decode_stack(struct read *read, struct decoder *data)
{
	return stack_ref(read_stack(read, decode_number(data)));
}

static void decode_summary(struct read *read, struct decoder data, struct request *request)
{
	request->method = decode_text(read, &data);
	request->pid = decode_number(&data);
	request->status = decode_number(&data);
	request->signal = decode_number(&data);
	request->partial = decode_number(&data);
	request->memory_peak_bytes = decode_number(&data);
	request->spans_dropped = decode_number(&data);

	size_t time_count = decode_below(&data, TIME_KIND_COUNT + 1);

	request->has_time = time_count > 0;
	for (size_t i = 0; i < time_count; i++)
		request->time_us[i] = decode_number(&data);
	request->trace = trace_decode_summary(read, &data);
	database_check_decoder(read->database, &data);
}

static void encode_detail(struct objects *objects, const struct request *request, struct encoder *data)
{
	encode_number(data, objects_add_stack(objects, request->failure.stack));
	encode_number(data, request->span_count);
	for (size_t i = 0; i < request->span_count; i++) {
		const struct span *span = &request->spans[i];

		encode_number(data, span->kind);
		encode_number(data, span->source);
		encode_number(data, objects_add_text(objects, span->name));
		encode_number(data, objects_add_text(objects, span->system));
		encode_number(data, objects_add_text(objects, span->peer));
		encode_number(data, objects_add_stack(objects, span->stack));
		encode_number(data, span->start_us);
		encode_number(data, span->duration_us);
	}
	encode_number(data, request->sample_count);
	for (size_t i = 0; i < request->sample_count; i++) {
		encode_number(data, objects_add_stack(objects, request->samples[i].stack));
		encode_number(data, request->samples[i].at_us);
	}
	encode_number(data, request->profile_count);
	for (size_t i = 0; i < request->profile_count; i++) {
		encode_number(data, objects_add_stack(objects, request->profile[i].stack));
		encode_number(data, request->profile[i].cpu_samples);
		encode_number(data, request->profile[i].wall_us);
	}
	trace_encode_detail(objects, request->trace, data);
}

static void decode_detail(struct read *read, struct decoder data, struct request *request)
{
	request->failure.stack = decode_stack(read, &data);
	for (size_t left = decode_count(&data); left > 0; left--) {
		struct span *span = ARRAY_APPEND(request->spans, request->span_count);

		span->kind = decode_below(&data, TIME_KIND_COUNT);
		span->source = decode_below(&data, SPAN_WAIT + 1);
		span->name = decode_text(read, &data);
		span->system = decode_text(read, &data);
		span->peer = decode_text(read, &data);
		span->stack = decode_stack(read, &data);
		span->start_us = decode_number(&data);
		span->duration_us = decode_number(&data);
	}
	for (size_t left = decode_count(&data); left > 0; left--) {
		struct sample *sample = ARRAY_APPEND(request->samples, request->sample_count);

		sample->stack = decode_stack(read, &data);
		sample->at_us = decode_number(&data);
	}
	for (size_t left = decode_count(&data); left > 0; left--) {
		struct stack_weight *weight = ARRAY_APPEND(request->profile, request->profile_count);

		weight->stack = decode_stack(read, &data);
		weight->cpu_samples = decode_number(&data);
		weight->wall_us = decode_number(&data);
	}
	trace_decode_detail(read, &data, request->trace);
	database_check_decoder(read->database, &data);
}

void writer_add_request(struct store *store, const struct request *request)
{
	CLEANUP(encoder_clear) struct encoder summary = {0};
	CLEANUP(encoder_clear) struct encoder detail = {0};
	struct subject failure = subject_of_failure(&request->failure);
	int64_t mark_step = writer_detail_mark_step(store);
	int64_t position = store->next_position;
	int64_t end_unix_s = (request->start_unix_us + request->wall_us) / US_PER_S;
	/* Its stacks are in a profile as well, and one write can serve both. */
	int64_t marks[USER_COUNT] = {
		[USER_DETAIL] = period_start(position / DETAIL_MARK_UNIT_BYTES, mark_step) + mark_step,
		[USER_PROFILE] = writer_time_mark(end_unix_s),
	};

	objects_set_marks(store->objects, marks);

	int64_t series = objects_add_series(store->objects, request->series);
	int64_t place = objects_add_subject(store->objects, &failure);

	encode_summary(store->objects, request, &summary);
	encode_detail(store->objects, request, &detail);
	EXECUTE(&store->database,
	        "INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	        NUMBER(position), NUMBER(request->id), NUMBER(series), NUMBER(request->start_unix_us),
	        NUMBER(request->start_unix_us + request->wall_us), NUMBER(request->response_us),
	        NUMBER(request->outcome), NUMBER(place), STRING(text_chars(request->trace_id)),
	        STRING(text_chars(request->path)), STRING(text_chars(request->host)), BYTES(&summary),
	        BYTES(&detail));
	store->next_position += ROW_OVERHEAD_BYTES + summary.length + detail.length;
	store->next_position += request->path ? request->path->length : 0;
}

static struct text *column_text(sqlite3_stmt *row, int column)
{
	const char *chars = (const char *)sqlite3_column_text(row, column);

	return chars ? text_from(chars) : NULL;
}

struct request *read_request_row(struct read *read, sqlite3_stmt *row)
{
	struct request *request = memory_new(sizeof(*request));
	const struct subject *failure = read_subject(read, sqlite3_column_int64(row, COLUMN_FAILURE));
	uint64_t outcome = sqlite3_column_int64(row, COLUMN_OUTCOME);

	if (outcome >= OUTCOME_COUNT)
		database_mark_damaged(read->database);
	request->id = sqlite3_column_int64(row, COLUMN_ID);
	request->series = series_ref(read_series(read, sqlite3_column_int64(row, COLUMN_SERIES)));
	request->start_unix_us = sqlite3_column_int64(row, COLUMN_START);
	request->wall_us = sqlite3_column_int64(row, COLUMN_END) - request->start_unix_us;
	request->response_us = sqlite3_column_int64(row, COLUMN_RESPONSE);
	request->outcome = outcome;
	request->failure.class = text_ref(failure->label);
	request->failure.file = text_ref(failure->place.file);
	request->failure.line = failure->place.line;
	request->trace_id = column_text(row, COLUMN_TRACE_ID);
	request->path = column_text(row, COLUMN_PATH);
	request->host = column_text(row, COLUMN_HOST);
	decode_summary(read, database_column_decoder(row, COLUMN_SUMMARY), request);
	if (sqlite3_column_count(row) > COLUMN_DETAIL)
		decode_detail(read, database_column_decoder(row, COLUMN_DETAIL), request);
	return request;
}
