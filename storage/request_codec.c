#include "storage/request_codec.h"

#include "common/memory.h"
#include "storage/trace.h"

#define TRACE_FIGURES(X) \
	X(from_ns) \
	X(exact_from_ns) \
	X(exact_until_ns) \
	X(samples) \
	X(budget_ns) \
	X(hits) \
	X(hits_allowed) \
	X(stray_hits) \
	X(added_ns)

static void encode_text(struct encoder *data, const struct numbering *numbering, const struct text *text)
{
	encode_number(data, numbering->of_text(numbering->context, text));
}

static void encode_stack(struct encoder *data, const struct numbering *numbering, const struct stack *stack)
{
	encode_number(data, numbering->of_stack(numbering->context, stack));
}

static struct text *decode_text(struct decoder *data, const struct lookup *lookup)
{
	return text_ref(lookup->text(lookup->context, decode_number(data)));
}

static struct stack *decode_stack(struct decoder *data, const struct lookup *lookup)
{
	return stack_ref(lookup->stack(lookup->context, decode_number(data)));
}

static void encode_trace_summary(const struct trace *trace, const struct numbering *numbering,
                                 struct encoder *data)
{
	encode_number(data, trace->mode);
	encode_number(data, trace->trigger);
	encode_text(data, numbering, trace->shortfall);
#define X(name) encode_number(data, trace->name);
	TRACE_FIGURES(X)
#undef X
}

static struct trace *decode_trace_summary(const struct lookup *lookup, struct decoder *data)
{
	struct trace *trace = memory_new(sizeof(*trace));

	trace->mode = decode_below(data, TRACE_MODE_COUNT);
	trace->trigger = decode_below(data, TRIGGER_COUNT);
	trace->shortfall = decode_text(data, lookup);
#define X(name) trace->name = decode_number(data);
	TRACE_FIGURES(X)
#undef X
	return trace;
}

void request_encode_summary(const struct request *request, const struct numbering *numbering,
                            struct encoder *data)
{
	size_t time_count = request->has_time ? TIME_KIND_COUNT : 0;

	encode_text(data, numbering, request->method);
	encode_number(data, request->pid);
	encode_number(data, request->status);
	encode_number(data, request->signal);
	encode_number(data, request->partial);
	encode_number(data, request->memory_peak_bytes);
	encode_number(data, request->spans_dropped);
	encode_number(data, time_count);
	for (size_t i = 0; i < time_count; i++)
		encode_number(data, request->time_us[i]);
	encode_number(data, request->trace != NULL);
	if (request->trace)
		encode_trace_summary(request->trace, numbering, data);
	if (request->parent_span_id) {
		encode_number(data, request->parent_span_id);
		encode_number(data, request->trace_flags);
	}
}

void request_decode_summary(struct request *request, const struct lookup *lookup, struct decoder *data)
{
	request->method = decode_text(data, lookup);
	request->pid = decode_number(data);
	request->status = decode_number(data);
	request->signal = decode_number(data);
	request->partial = decode_number(data);
	request->memory_peak_bytes = decode_number(data);
	request->spans_dropped = decode_number(data);

	size_t time_count = decode_below(data, TIME_KIND_COUNT + 1);

	request->has_time = time_count > 0;
	for (size_t i = 0; i < time_count; i++)
		request->time_us[i] = decode_number(data);
	if (decode_number(data))
		request->trace = decode_trace_summary(lookup, data);
	if (data->left > 0) {
		request->parent_span_id = decode_number(data);
		request->trace_flags = decode_below(data, UINT8_MAX + 1);
	}
}

static void encode_trace_detail(const struct trace *trace, const struct numbering *numbering,
                                struct encoder *data)
{
	encode_number(data, trace->function_count);
	for (size_t i = 0; i < trace->function_count; i++) {
		encode_text(data, numbering, trace->functions[i].function);
		encode_text(data, numbering, trace->functions[i].file);
		encode_number(data, trace->functions[i].line);
	}
	encode_number(data, trace->events.length);
	if (trace->events.length)
		encode_bytes(data, trace->events.bytes, trace->events.length);
}

static void decode_trace_detail(struct trace *trace, const struct lookup *lookup, struct decoder *data)
{
	for (size_t left = decode_count(data); left > 0; left--) {
		struct frame *function = ARRAY_APPEND(trace->functions, trace->function_count);

		function->function = decode_text(data, lookup);
		function->file = decode_text(data, lookup);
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

void request_encode_detail(const struct request *request, const struct numbering *numbering,
                           struct encoder *data)
{
	encode_stack(data, numbering, request->failure.stack);
	encode_number(data, request->span_count);
	for (size_t i = 0; i < request->span_count; i++) {
		const struct span *span = &request->spans[i];

		encode_number(data, span->kind);
		encode_number(data, span->source);
		encode_text(data, numbering, span->name);
		encode_text(data, numbering, span->system);
		encode_text(data, numbering, span->peer);
		encode_stack(data, numbering, span->stack);
		encode_number(data, span->start_us);
		encode_number(data, span->duration_us);
	}
	encode_number(data, request->sample_count);
	for (size_t i = 0; i < request->sample_count; i++) {
		encode_stack(data, numbering, request->samples[i].stack);
		encode_number(data, request->samples[i].at_us);
	}
	encode_number(data, request->profile_count);
	for (size_t i = 0; i < request->profile_count; i++) {
		encode_stack(data, numbering, request->profile[i].stack);
		encode_number(data, request->profile[i].cpu_samples);
		encode_number(data, request->profile[i].wall_us);
	}
	if (request->trace)
		encode_trace_detail(request->trace, numbering, data);
}

void request_decode_detail(struct request *request, const struct lookup *lookup, struct decoder *data)
{
	request->failure.stack = decode_stack(data, lookup);
	for (size_t left = decode_count(data); left > 0; left--) {
		struct span *span = ARRAY_APPEND(request->spans, request->span_count);

		span->kind = decode_below(data, TIME_KIND_COUNT);
		span->source = decode_below(data, SPAN_WAIT + 1);
		span->name = decode_text(data, lookup);
		span->system = decode_text(data, lookup);
		span->peer = decode_text(data, lookup);
		span->stack = decode_stack(data, lookup);
		span->start_us = decode_number(data);
		span->duration_us = decode_number(data);
	}
	for (size_t left = decode_count(data); left > 0; left--) {
		struct sample *sample = ARRAY_APPEND(request->samples, request->sample_count);

		sample->stack = decode_stack(data, lookup);
		sample->at_us = decode_number(data);
	}
	for (size_t left = decode_count(data); left > 0; left--) {
		struct stack_weight *weight = ARRAY_APPEND(request->profile, request->profile_count);

		weight->stack = decode_stack(data, lookup);
		weight->cpu_samples = decode_number(data);
		weight->wall_us = decode_number(data);
	}
	if (request->trace)
		decode_trace_detail(request->trace, lookup, data);
}
