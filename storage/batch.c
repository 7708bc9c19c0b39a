#include "common/clock.h"
#include "common/memory.h"
#include "storage/batch_contents.h"
#include "storage/trace.h"

struct batch *batch_new(void)
{
	struct batch *batch = memory_new(sizeof(*batch));

	batch->size_bytes = sizeof(*batch);
	return batch;
}

static void rollup_free(struct batch_rollup *rollup)
{
	struct batch_stack *stack = rollup->stacks;

	HASH_CLEAR(hh, rollup->stacks);
	while (stack) {
		struct batch_stack *next = stack->hh.next;

		stack_unref(stack->weight.stack);
		free(stack);
		stack = next;
	}
	series_unref(rollup->series);
	subject_unref(&rollup->subject);
	measures_clear(&rollup->measures);
	free(rollup);
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;

	struct batch_rollup *rollup = batch->rollups;

	HASH_CLEAR(hh, batch->rollups);
	while (rollup) {
		struct batch_rollup *next = rollup->hh.next;

		rollup_free(rollup);
		rollup = next;
	}
	for (size_t i = 0; i < batch->request_count; i++)
		request_free(batch->requests[i]);
	for (size_t i = 0; i < batch->route_count; i++) {
		text_unref(batch->routes[i].service);
		text_unref(batch->routes[i].pattern);
	}
	free(batch->requests);
	free(batch->routes);
	free(batch);
}

bool batch_is_empty(const struct batch *batch)
{
	return !batch->rollups && batch->request_count == 0 && batch->route_count == 0;
}

size_t batch_size_bytes(const struct batch *batch)
{
	return batch->size_bytes;
}

static size_t text_size(const struct text *text)
{
	return text ? sizeof(*text) + text->length : 0;
}

/* For a text that many may hold, such as a statement that a request repeats. */
static size_t text_share(const struct text *text)
{
	return text ? text_size(text) / atomic_load_explicit(&text->references, memory_order_relaxed) : 0;
}

/* `subject` may be NULL. */
static struct batch_rollup *rollup_for(struct batch *batch, enum rollup_kind kind, int64_t unix_us,
                                       struct series *series, const struct subject *subject)
{
	struct batch_key key = {
		.kind = kind,
		.start_unix_s = period_start(unix_us, MINUTE_S * US_PER_S) / US_PER_S,
		.series_id = series ? series->id : 0,
		.subject_id = subject ? subject_id(subject) : 0,
	};
	/* Its ids are hashes already, and this runs for every request and query. */
	unsigned hash = key.kind + key.start_unix_s + key.series_id + (key.subject_id >> 1);
	struct batch_rollup *rollup;

	HASH_FIND_BYHASHVALUE(hh, batch->rollups, &key, sizeof(key), hash, rollup);
	if (rollup)
		return rollup;
	rollup = memory_new(sizeof(*rollup));
	rollup->key = key;
	rollup->series = series_ref(series);
	if (subject)
		rollup->subject = *subject;
	subject_ref(&rollup->subject);
	HASH_ADD_BYHASHVALUE(hh, batch->rollups, key, sizeof(key), hash, rollup);
	batch->size_bytes += sizeof(*rollup) + text_size(rollup->subject.statement);
	return rollup;
}

static void count_run(struct batch *batch, struct totals *totals, int64_t total_us, int64_t latency_us)
{
	uint32_t length = totals->latency.length;

	totals->count++;
	totals->total_us += total_us;
	histogram_add(&totals->latency, latency_us);
	batch->size_bytes += (totals->latency.length - length) * sizeof(*totals->latency.buckets);
}

static void raise_to(int64_t *highest, int64_t value)
{
	if (value > *highest)
		*highest = value;
}

void batch_count_request(struct batch *batch, const struct request *request)
{
	int64_t end_unix_us = request->start_unix_us + request->wall_us;
	struct measures *measures =
		&rollup_for(batch, ROLLUP_REQUESTS, end_unix_us, request->series, NULL)->measures;
	struct totals *totals = &measures->totals;

	raise_to(&measures->last_unix_us, end_unix_us);
	count_run(batch, totals, request->wall_us, request->response_us);
	totals->errors += request->outcome != OUTCOME_OK;
	raise_to(&totals->memory_peak_bytes, request->memory_peak_bytes);
	if (request->has_time) {
		totals->timed_count++;
		for (size_t i = 0; i < TIME_KIND_COUNT; i++)
			totals->time_us[i] += request->time_us[i];
	}
	if (request->failure.class) {
		struct subject subject = subject_of_failure(&request->failure);
		struct batch_rollup *rollup =
			rollup_for(batch, ROLLUP_FAILURE, end_unix_us, request->series, &subject);

		rollup->measures.totals.count++;
		raise_to(&rollup->measures.last_unix_us, end_unix_us);
	}
}

void batch_count_work(struct batch *batch, int64_t unix_us, struct series *series, enum time_kind kind,
                      int64_t duration_us)
{
	struct totals *totals = &rollup_for(batch, ROLLUP_REQUESTS, unix_us, series, NULL)->measures.totals;

	totals->total_us += duration_us;
	totals->time_us[kind] += duration_us;
}

void batch_keep_request(struct batch *batch, struct request *request)
{
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
	*ARRAY_APPEND(batch->requests, batch->request_count) = request;
	batch->size_bytes += sizeof(*request) + text_size(request->path);
	for (size_t i = 0; i < request->span_count; i++)
		batch->size_bytes += sizeof(*request->spans) + text_share(request->spans[i].name);
	batch->size_bytes += request->sample_count * sizeof(*request->samples);
	batch->size_bytes += request->profile_count * sizeof(*request->profile);
	batch->size_bytes += request->trace ? request->trace->events.length : 0;
}

void batch_count_query(struct batch *batch, int64_t unix_us, struct series *series, struct text *system,
                       struct text *statement, const struct frame *caller, int64_t duration_us)
{
	struct subject subject = {.system = system, .statement = statement};

	if (caller)
		subject.place = *caller;

	struct batch_rollup *rollup = rollup_for(batch, ROLLUP_QUERY, unix_us, series, &subject);

	count_run(batch, &rollup->measures.totals, duration_us, duration_us);
}

void batch_count_stack(struct batch *batch, int64_t unix_us, struct series *series,
                       const struct stack_weight *weight)
{
	struct batch_rollup *rollup = rollup_for(batch, ROLLUP_PROFILE, unix_us, series, NULL);
	uint64_t id = weight->stack->id;
	struct batch_stack *entry;

	HASH_FIND_BYHASHVALUE(hh, rollup->stacks, &id, sizeof(id), (unsigned)id, entry);
	if (!entry) {
		entry = memory_new(sizeof(*entry));
		entry->id = id;
		entry->weight.stack = stack_ref(weight->stack);
		HASH_ADD_BYHASHVALUE(hh, rollup->stacks, id, sizeof(id), (unsigned)id, entry);
		batch->size_bytes += sizeof(*entry) + weight->stack->depth * sizeof(struct frame);
	}
	entry->weight.cpu_samples += weight->cpu_samples;
	entry->weight.wall_us += weight->wall_us;
}

void batch_count_finding(struct batch *batch, int64_t unix_us, struct series *series,
                         const struct finding *finding)
{
	struct subject subject = {finding->kind, finding->system, finding->statement, finding->place};
	struct measures *measures = &rollup_for(batch, ROLLUP_FINDING, unix_us, series, &subject)->measures;

	measures->totals.count++;
	measures->totals.total_us += finding->total_us;
	measures->repeats += finding->repeats;
}

static void gauge_add(struct gauge *gauge, int32_t value)
{
	if (value < 0)
		return;
	gauge->readings++;
	gauge->sum += value;
	raise_to(&gauge->max, value);
}

void batch_count_pool(struct batch *batch, int64_t unix_us, struct series *series,
                      const struct pool_reading *reading)
{
	struct subject subject = {.label = reading->trouble};
	struct measures *measures = &rollup_for(batch, ROLLUP_POOL, unix_us, series, &subject)->measures;

	gauge_add(&measures->busy, reading->busy);
	gauge_add(&measures->idle, reading->idle);
	gauge_add(&measures->queued, reading->queued);
	raise_to(&measures->last_unix_us, unix_us);
}

void batch_count_loss(struct batch *batch, int64_t unix_us, const char *cause, int64_t count)
{
	if (count <= 0)
		return;

	CLEANUP(text_unrefp) struct text *label = text_from(cause);
	struct subject subject = {.label = label};

	rollup_for(batch, ROLLUP_LOSS, unix_us, NULL, &subject)->measures.totals.count += count;
}

void batch_remember_route(struct batch *batch, struct text *service, struct text *pattern)
{
	struct batch_route *route = ARRAY_APPEND(batch->routes, batch->route_count);

	route->service = text_ref(service);
	route->pattern = text_ref(pattern);
	batch->size_bytes += sizeof(*route) + text_size(pattern);
}

void batch_add_rollup(struct batch *batch, const struct batch_rollup *rollup)
{
	int64_t unix_us = rollup->key.start_unix_s * US_PER_S;
	struct measures *measures =
		&rollup_for(batch, rollup->key.kind, unix_us, rollup->series, &rollup->subject)->measures;
	const struct histogram *latency = &measures->totals.latency;
	uint32_t length = latency->length;

	measures_merge(measures, &rollup->measures);
	batch->size_bytes += (latency->length - length) * sizeof(*latency->buckets);
	for (const struct batch_stack *entry = rollup->stacks; entry; entry = entry->hh.next)
		batch_count_stack(batch, unix_us, rollup->series, &entry->weight);
}
