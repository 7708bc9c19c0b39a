/*
 * A trace, as the last part of its request's summary and of its detail.
 *
 * summary: whether there is one; its mode, trigger and shortfall; then FIGURES.
 * detail:  the count of functions, and each one's name, file and line; the events' length, and their bytes.
 */
#include "storage/sqlite/trace_row.h"

#include "storage/trace.h"

#define FIGURES(X) \
	X(from_ns) \
	X(exact_from_ns) \
	X(exact_until_ns) \
	X(samples) \
	X(budget_ns) \
	X(hits) \
	X(hits_allowed) \
	X(stray_hits) \
	X(added_ns)

void trace_encode_summary(struct objects *objects, const struct trace *trace, struct encoder *data)
{
	encode_number(data, trace != NULL);
	if (!trace)
		return;
	encode_number(data, trace->mode);
	encode_number(data, trace->trigger);
	encode_number(data, objects_add_text(objects, trace->shortfall));
#define X(name) encode_number(data, trace->name);
	FIGURES(X)
#undef X
}

struct trace *trace_decode_summary(struct read *read, struct decoder *data)
{
	if (!decode_number(data))
		return NULL;

	struct trace *trace = memory_new(sizeof(*trace));
	trace->mode = decode_below(data, TRACE_MODE_COUNT);
	trace->trigger = decode_below(data, TRIGGER_COUNT);
	trace->shortfall = text_ref(read_text(read, decode_number(data)));
#define X(name) trace->name = decode_number(data);
	FIGURES(X)
#undef X
	return trace;
}

void trace_encode_detail(struct objects *objects, const struct trace *trace, struct encoder *data)
{
	if (!trace)
		return;
	encode_number(data, trace->function_count);
	for (size_t i = 0; i < trace->function_count; i++) {
		encode_number(data, objects_add_text(objects, trace->functions[i].function));
		encode_number(data, objects_add_text(objects, trace->functions[i].file));
		encode_number(data, trace->functions[i].line);
	}
	encode_number(data, trace->events.length);
	if (trace->events.length)
		encode_bytes(data, trace->events.bytes, trace->events.length);
}

void trace_decode_detail(struct read *read, struct decoder *data, struct trace *trace)
{
	if (!trace)
		return;
	for (size_t left = decode_count(data); left > 0; left--) {
		struct frame *function = ARRAY_APPEND(trace->functions, trace->function_count);

		function->function = text_ref(read_text(read, decode_number(data)));
		function->file = text_ref(read_text(read, decode_number(data)));
		function->line = decode_number(data);
		if (!function->function)
			decoder_fail(data);
	}

	size_t length = decode_count(data);
	if (length)
		encode_bytes(&trace->events, data->next, length);
	data->next += length;
	data->left -= length;
}
