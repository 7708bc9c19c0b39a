/* A request's start, its name, its spans and its end. */
#include "collector/requests/open_request.h"

#include <xxhash.h>

#include "collector/discover/fpm_title.h"
#include "collector/discover/live_php.h"
#include "collector/naming/peers.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/overflow.h"

/* Past the first cap only long spans are kept. The rest still count in the rollups. */
#define SPANS_MAX 1000
#define LONG_SPANS_MAX 200
#define LONG_SPAN_NS (10 * NS_PER_MS)

#define HTTP_OK 200
#define HTTP_SERVER_ERROR 500
#define HTTP_STATUS_MIN 100
#define HTTP_STATUS_MAX 999
/* The peak is read from the process. One beyond any address space counts as unknown. */
#define MEMORY_BYTES_MAX (UINT64_C(1) << 48)
/* An earlier start than this is not believed. */
#define ADOPTED_AGE_S_MAX (30 * 86400)

/* PHP notes the time at which a request began, which tells the age of one that we joined late. */
static int64_t start_of(const struct start_record *record)
{
	int64_t seen_ns = (int64_t)record->header.at_ns;
	double request_time;

	memcpy(&request_time, &record->request_time, sizeof(request_time));

	double age_s = (double)(clock_read_ns(CLOCK_REALTIME) - (clock_monotonic_ns() - seen_ns)) / NS_PER_S -
	               request_time;
	return record->adopted && age_s > 0 && age_s < ADOPTED_AGE_S_MAX
	               ? seen_ns - (int64_t)(age_s * NS_PER_S)
	               : seen_ns;
}

static void keep_line(struct open_request *request, const struct record_text *method,
                      const struct record_text *uri)
{
	request->line_bytes = memory_new(method->length + uri->length);
	request->line = (struct request_line){
		.method = memcpy(request->line_bytes, method->bytes, method->length),
		.method_length = method->length,
		.uri = memcpy(request->line_bytes + method->length, uri->bytes, uri->length),
		.uri_length = uri->length,
		.cut = uri->cut,
	};
}

/* Its first bits tell the time to 8 s, so that a batch's requests share a page in the store's index of ids.
 */
static uint64_t id_of(const struct assembler *assembler, const struct record *start)
{
	uint64_t hash = XXH3_64bits_withSeed(start, sizeof(*start), assembler->id_seed);

	return ((start->at_ns >> 33) + assembler->id_seed) << 48 | hash >> 16;
}

struct open_request *open_request_bare(struct assembler *assembler, const struct record *start, pid_t pid)
{
	struct open_request *request = memory_new(sizeof(*request));

	request->assembler = assembler;
	request->key = start->request;
	request->start_ns = (int64_t)start->at_ns;
	request->detail = memory_new(sizeof(*request->detail));
	request->detail->id = id_of(assembler, start);
	request->detail->pid = pid;
	return request;
}

void open_request_place(struct open_request *request, struct container *container)
{
	if (!container)
		return;
	container_complete(container);
	text_unref(request->service);
	request->service = text_ref(container->service);
	request->container = container_ref(container);
	request->line.routes = &container->routes;
}

struct open_request *open_request_new(struct assembler *assembler, const struct start_record *record,
                                      size_t size)
{
	struct record_texts texts = RECORD_TEXTS(record, size);
	struct record_text title = record_texts_next(&texts);
	struct record_text method = record_texts_next(&texts);
	struct record_text host = record_texts_next(&texts);
	struct record_text traceparent = record_texts_next(&texts);
	struct record_text uri = record_texts_next(&texts);
	struct thread_facts facts = {.has_jit = true};

	if (assembler->config.targets && record->header.thread)
		facts = targets_thread(assembler->config.targets, record->header.thread);

	struct open_request *request = open_request_bare(assembler, &record->header, facts.pid);
	struct request *detail = request->detail;
	request->start_ns = start_of(record);
	request->has_jit = facts.has_jit;
	const char *server = php_sapi_service(record->sapi);
	request->service = server ? text_from(server) : fpm_title_pool(title.bytes, title.length);
	if (!request->service)
		request->service = text_ref(assembler->texts.unnamed_service);
	keep_line(request, &method, &uri);
	open_request_place(request, facts.container);
	/* Without a method it is no HTTP request, and FPM runs nothing. */
	request->ignored = !method.length || endpoint_namer_ignores(assembler->config.namer, &request->line);

	struct trace_parent parent = trace_parent_of_header(traceparent.bytes, traceparent.length);
	detail->trace_id = parent.trace_id;
	detail->parent_span_id = parent.span_id;
	detail->trace_flags = parent.flags;
	detail->host = host_of_header(host.bytes, host.length);
	detail->partial = record->adopted;
	detail->has_time = !record->adopted;
	return request;
}

void open_request_free(struct open_request *request)
{
	if (!request)
		return;
	for (int i = 0; i < OPEN_CALLS_MAX; i++)
		span_clear(&request->calls[i].span);
	profile_clear(request);
	queries_clear(request);
	waits_clear(request);
	failures_clear(request);
	scripts_clear(request);
	traces_clear(request);
	request_free(request->detail);
	text_unref(request->last_peer);
	stack_unref(request->last_stack);
	stack_unref(request->native_stack);
	text_unref(request->service);
	container_unref(request->container);
	free(request->line_bytes);
	free(request);
}

static struct series *settle_name(struct open_request *request, int status)
{
	struct request *detail = request->detail;
	struct endpoint_name name;

	if (!detail->series) {
		endpoint_namer_name(request->assembler->config.namer, request->service, &request->line,
		                    status, &name);
		detail->method = name.method;
		detail->path = name.path;
		detail->series = container_series(request->container, request->service, name.endpoint);
		text_unref(name.endpoint);
	}
	return detail->series;
}

struct series *open_request_series(struct open_request *request, const struct stack *stack)
{
	return request->script ? scripts_series(request, stack) : settle_name(request, HTTP_OK);
}

struct stack *open_request_stack(struct open_request *request, uint64_t id)
{
	struct stack *stack =
		stack_ref(request->native_stack ? request->native_stack
	                                        : symbols_stack(request->assembler->symbols, id));

	stack_unref(request->last_stack);
	request->last_stack = stack;
	return stack;
}

void span_clear(struct span *span)
{
	text_unref(span->name);
	text_unref(span->system);
	text_unref(span->peer);
	stack_unref(span->stack);
	*span = (struct span){0};
}

void open_request_add_span(struct open_request *request, struct span span, int64_t start_ns, int64_t end_ns)
{
	struct request *detail = request->detail;

	if (detail->span_count >= SPANS_MAX + (end_ns - start_ns >= LONG_SPAN_NS ? LONG_SPANS_MAX : 0)) {
		span_clear(&span);
		detail->spans_dropped++;
		overflow_add(OVERFLOW_spans, !request->script);
		detail->partial = true;
		return;
	}
	span.start_us = (start_ns - request->start_ns) / NS_PER_US;
	span.duration_us = (end_ns - start_ns) / NS_PER_US;
	*ARRAY_APPEND(detail->spans, detail->span_count) = span;
}

static int by_start(const void *left, const void *right)
{
	int64_t left_us = ((const struct span *)left)->start_us;
	int64_t right_us = ((const struct span *)right)->start_us;

	return (left_us > right_us) - (left_us < right_us);
}

/* FPM answers its ping and status pages by itself. So it does a missing script, but not with a 200. */
static bool is_fpm_page(const struct request *detail, const struct end_record *end)
{
	return !end->ran_script && detail->status == HTTP_OK && detail->outcome == OUTCOME_OK;
}

void open_request_finish(struct open_request *request, const struct end_record *end)
{
	struct assembler *assembler = request->assembler;
	struct request *detail = request->detail;
	int64_t end_ns = (int64_t)end->header.at_ns;
	int64_t end_unix_us = clock_unix_us() - (clock_monotonic_ns() - end_ns) / NS_PER_US;

	detail->status = end->status >= HTTP_STATUS_MIN && end->status <= HTTP_STATUS_MAX ? end->status : 0;
	failures_finish(request, end);
	if (is_fpm_page(detail, end))
		return;

	detail->wall_us = (end_ns - request->start_ns) / NS_PER_US;
	detail->start_unix_us = end_unix_us - detail->wall_us;
	if (end->memory_peak_bytes <= MEMORY_BYTES_MAX)
		detail->memory_peak_bytes = (int64_t)end->memory_peak_bytes;
	settle_name(request, detail->status ? detail->status : HTTP_SERVER_ERROR);
	calls_settle_all(request);
	waits_finish(request, end);
	queries_finish(request, end_unix_us);
	profile_finish(request, end_unix_us);

	struct writer *writer = assembler->config.writer;
	traces_finish(request, &end->header, writer_takes_detail(writer));

	batch_count_request(writer_batch(writer), detail);
	if (!keeper_wants(assembler->keeper, detail, end_ns) && !detail->trace)
		return;
	if (!writer_takes_detail(writer)) {
		assembler->config.losses->counts[LOSS_detail_dropped]++;
		return;
	}
	if (detail->span_count)
		qsort(detail->spans, detail->span_count, sizeof(*detail->spans), by_start);
	batch_keep_request(writer_batch(writer), TAKE(request->detail));
}
