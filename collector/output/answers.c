#include "collector/output/answers.h"

#include <string.h>

#include "collector/discover/procfs.h"
#include "collector/output/pools.h"
#include "collector/output/trace_answers.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/overflow.h"
#include "common/units.h"

/* Keeps an answer well within the link's limit. Later requests are listed without their stacks. */
#define LIVE_FRAMES_MAX 8192

static const char *chars_of(const struct text *text)
{
	return text ? text->chars : NULL;
}

/* A file or a process wrote this one, so it may not be UTF-8. */
static json_t *untrusted_json(const char *string)
{
	CLEANUP(text_unrefp) struct text *text = string ? text_from(string) : NULL;

	return text ? json_string(text->chars) : json_null();
}

static json_t *integer_from(int64_t value, int64_t smallest_known)
{
	return value >= smallest_known ? json_integer(value) : json_null();
}

/* Returns `row`. */
static json_t *with_container(json_t *row, const struct container *container)
{
	static const struct container none;

	if (!container)
		container = &none;
	json_object_update_new(row, json_pack("{s:s?, s:s?, s:s?, s:s?}", "namespace",
	                                      chars_of(container->namespace), "pod", chars_of(container->pod),
	                                      "container", chars_of(container->name), "node",
	                                      chars_of(container->node)));
	return row;
}

static void add_target(void *list, const struct target *target)
{
	json_t *row = json_pack(
		"{s:i, s:s?, s:o, s:s?, s:i, s:s, s:o, s:s?, s:b, s:b}", "pid", target->pid, "service",
		chars_of(target->service), "php_version", untrusted_json(target->php_version), "sapi",
		target->sapi, "workers", target->workers, "state", target->state, "reason",
		untrusted_json(target->reason), "request_probes", target->request_probes, "request_timing",
		target->request_probes != NULL, "known_opcache", target->has_known_opcache);

	json_array_append_new(list, with_container(row, target->container));
}

static json_t *answer_targets(const struct answer_sources *sources)
{
	json_t *list = json_array();

	targets_each(sources->targets, add_target, list);
	return json_pack("{s:o}", "targets", list);
}

static json_t *health_json(struct store_health health)
{
	return json_pack("{s:s?, s:i, s:I}", "trouble", health.trouble, "set_aside", health.set_aside.count,
	                 "set_aside_bytes", (json_int_t)health.set_aside.bytes);
}

static json_t *answer_check_store(const struct answer_sources *sources)
{
	writer_suspect_store(sources->writer);
	return json_object();
}

static json_t *percent_from(int64_t ppm, int64_t smallest_known)
{
	return ppm >= smallest_known ? json_real((double)ppm / PPM_PER_PERCENT) : json_null();
}

static json_t *cost_json(struct own_cost cost)
{
	json_t *shed = json_array();

	for (enum shed_level level = SHED_TRACES; level <= cost.level; level++)
		json_array_append_new(shed, json_string(shed_level_name(level)));
	return json_pack("{s:I, s:o, s:o, s:o}", "probes_us", (json_int_t)(cost.probes_ns / NS_PER_US),
	                 "cost_percent", percent_from(cost.latest_ppm, 0), "budget_percent",
	                 percent_from(cost.budget_ppm, 1), "shed", shed);
}

static json_t *overflows_json(void)
{
	json_t *overflows = json_object();

#define X(name, meaning) json_object_set_new(overflows, #name, json_integer(overflow_count(OVERFLOW_##name)));
	OVERFLOWS(X)
#undef X
	return overflows;
}

static json_t *answer_status(const struct answer_sources *sources)
{
	struct process_stat stat = {0};
	json_t *losses = json_object();

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		json_object_set_new(losses, loss_name(loss), json_integer(sources->losses->counts[loss]));
	process_stat_read(getpid(), &stat);

	json_t *status = json_pack("{s:i, s:o, s:o}", "pid", getpid(), "losses", losses, "store",
	                           health_json(writer_health(sources->writer)));
	json_object_set_new(status, "uptime_s",
	                    json_integer((clock_monotonic_ns() - sources->started_ns) / NS_PER_S));
	json_object_set_new(status, "cpu_us",
	                    json_integer(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US));
	json_object_set_new(status, "memory_bytes", integer_from(stat.resident_pages * getpagesize(), 1));
	json_object_set_new(status, "ring_bytes", json_integer(sources->ring_bytes));
	json_object_set_new(status, "reader_wakeups", json_integer(sources->wakeups));
	json_object_set_new(status, "dozing", json_boolean(sources->dozing));
	json_object_set_new(status, "overflows", overflows_json());
	json_object_update_new(status, cost_json(shedder_cost(sources->shedder)));
	return status;
}

struct live_list {
	json_t *requests;
	size_t frames;
};

static json_t *stack_json(struct live_list *live, const struct stack *stack)
{
	if (!stack || live->frames + stack->depth > LIVE_FRAMES_MAX)
		return json_null();

	json_t *frames = json_array();
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		json_array_append_new(frames, json_pack("{s:s, s:s?, s:o}", "function",
		                                        frame->function->chars, "file", chars_of(frame->file),
		                                        "line", integer_from(frame->line, 1)));
	live->frames += stack->depth;
	return frames;
}

static void add_live_request(void *context, const struct live_request *request)
{
	struct live_list *live = context;
	json_t *row =
		json_pack("{s:o, s:s, s:s, s:s, s:I, s:s, s:o}", "pid", integer_from(request->pid, 1),
	                  "service", request->service->chars, "endpoint", request->endpoint->chars, "path",
	                  request->path->chars, "elapsed_us", (json_int_t)request->elapsed_us, "state",
	                  time_kind_name(request->doing), "stack", stack_json(live, request->stack));

	json_array_append_new(live->requests, with_container(row, request->container));
}

static void add_pool(void *list, struct series *series, const struct pool_reading *reading)
{
	json_array_append_new(list,
	                      json_pack("{s:s, s:s?, s:i, s:i, s:o}", "service", series->service->chars,
	                                "namespace", chars_of(series->namespace), "busy", reading->busy,
	                                "idle", reading->idle, "queued", integer_from(reading->queued, 0)));
}

static json_t *pools_json(const struct answer_sources *sources)
{
	json_t *pools = json_array();

	pools_read(sources->targets, sources->assembler, add_pool, pools);
	return pools;
}

static json_t *answer_live(const struct answer_sources *sources)
{
	struct live_list live = {.requests = json_array()};

	assembler_each_live(sources->assembler, add_live_request, &live);
	return json_pack("{s:o, s:o}", "requests", live.requests, "pools", pools_json(sources));
}

json_t *answer_to(const struct answer_sources *sources, const char *question, json_t *details)
{
	/* Nothing is answered before the processes found at the start are attached. */
	if (strcmp(question, "ready") == 0)
		return json_pack("{s:b}", "ready", true);
	if (strcmp(question, "targets") == 0)
		return answer_targets(sources);
	if (strcmp(question, "status") == 0)
		return answer_status(sources);
	if (strcmp(question, "check_store") == 0)
		return answer_check_store(sources);
	if (strcmp(question, "live") == 0)
		return answer_live(sources);
	if (strcmp(question, "pools") == 0)
		return json_pack("{s:o}", "pools", pools_json(sources));
	if (strcmp(question, "metrics") == 0)
		return metrics_page(sources->metrics, json_integer_value(json_object_get(details, "first")));
	if (strcmp(question, "start_trace") == 0)
		return answer_start_trace(sources, details);
	if (strcmp(question, "trace_state") == 0)
		return answer_trace_state(sources, details);
	if (strcmp(question, "cancel_trace") == 0)
		return answer_cancel_trace(sources, details);
	if (strcmp(question, "tracing") == 0)
		return answer_tracing(sources, details);
	return json_null();
}
