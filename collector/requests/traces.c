/* A request's deep trace, from the choice of it to its end. */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "collector/requests/open_request.h"
#include "collector/trace/chart.h"
#include "collector/trace/events.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* A long timeline halves its rate after each this many samples. */
#define SAMPLES_PER_RATE 10000

/* A request is slow at this many times its endpoint's usual time, but never sooner than that. */
#define SLOW_TIMES_USUAL 3
#define SLOW_NS_MIN (100 * NS_PER_MS)
#define SLOW_NS_WITHOUT_USUAL (2 * NS_PER_S)

struct open_trace {
	struct trace_key key;
	struct trace_order order;
	struct trace *trace;
	struct chart *chart;
	bool has_clock;
};

static struct tracer *tracer_of(const struct open_request *request)
{
	return request->assembler->config.tracer;
}

static void open_trace(struct open_request *request, uint32_t thread, const struct trace_order *order,
                       enum trace_trigger trigger, int64_t budget_ns)
{
	struct open_trace *open = request->trace = memory_new(sizeof(*open));

	open->key = (struct trace_key){thread, request->key};
	open->order = *order;
	open->has_clock = !order->watch;
	open->trace = memory_new(sizeof(*open->trace));
	open->trace->trigger = trigger;
	if (order->watch) {
		open->trace->mode = TRACE_CALLS;
		open->trace->budget_ns = budget_ns;
		open->trace->hits_allowed = order->limit;
	}
	open->chart = chart_new(open->trace, request->start_ns, tracer_of(request)->trap_ns);
}

static void close_trace(struct open_request *request, bool done)
{
	struct open_trace *open = TAKE(request->trace);

	if (open->order.id)
		demands_settle(tracer_of(request)->demands, &open->order, done);
	chart_free(open->chart);
	trace_free(open->trace);
	free(open);
}

void traces_clear(struct open_request *request)
{
	if (!request->trace)
		return;
	armer_release(tracer_of(request)->armer, request->trace->key);
	close_trace(request, false);
}

/* As it would be named now. */
static struct series *likely_series(const struct open_request *request)
{
	struct endpoint_name name;

	endpoint_namer_name(request->assembler->config.namer, request->service, &request->line, 0, &name);

	struct series *series = container_series(request->container, request->service, name.endpoint);
	text_unref(name.method);
	text_unref(name.endpoint);
	text_unref(name.path);
	return series;
}

/* The kernel's patterns let more through than the names do. */
static bool is_demanded(const struct open_request *request, const struct demand *demand)
{
	struct series *series = likely_series(request);
	bool demanded = (!demand->service || strcmp(demand->service, series->service->chars) == 0) &&
	                (!demand->endpoint || strcmp(demand->endpoint, series->endpoint->chars) == 0);

	series_unref(series);
	return demanded;
}

void traces_begin(struct open_request *request, const struct start_record *record)
{
	struct tracer *tracer = tracer_of(request);
	const struct trace_order *order = &record->order;

	if (!tracer || !order->limit)
		return;

	const struct demand *demand = order->id ? demands_take(tracer->demands, order) : NULL;
	if (order->id && !demand)
		return;
	open_trace(request, record->header.thread, order, demand ? TRIGGER_ON_DEMAND : TRIGGER_ONE_IN_N,
	           demand ? demand->budget_ns : tracer->config.triggers.budget_ns);
	if (request->ignored || (demand && !is_demanded(request, demand)))
		traces_clear(request);
}

static int64_t slow_after_ns(const struct open_request *request)
{
	struct series *series = likely_series(request);
	int64_t usual_ns = keeper_usual_us(request->assembler->keeper, series) * NS_PER_US;

	series_unref(series);
	return usual_ns ? MAX(usual_ns * SLOW_TIMES_USUAL, SLOW_NS_MIN) : SLOW_NS_WITHOUT_USUAL;
}

void traces_begin_if_slow(struct worker *worker, int64_t now_ns)
{
	struct open_request *request = worker->request;
	int64_t age_ns = now_ns - request->start_ns;

	if (request->trace || request->ignored || !request->detail->pid || age_ns < SLOW_NS_MIN)
		return;
	if (!request->slow_after_ns)
		request->slow_after_ns = slow_after_ns(request);
	if (age_ns < request->slow_after_ns)
		return;

	struct arming arming = {
		.order = tracer_order(tracer_of(request), TRACE_TIMELINE, INT64_MAX),
		.request = request->key,
		.thread = worker->thread,
	};
	/* One that the caps turn away is tried again at twice its age. */
	request->slow_after_ns = 2 * age_ns;
	if (!armer_arm(tracer_of(request)->armer, request->detail->pid, &arming))
		return;
	open_trace(request, worker->thread, &arming.order, TRIGGER_SLOW, 0);
	if (request->wait.start_ns)
		chart_take_stack(request->trace->chart, request->wait.start_ns, request->wait.stack);
}

static void take_tick(struct open_request *request, const struct sample_record *record)
{
	struct open_trace *open = request->trace;
	int64_t samples = ++open->trace->samples;

	chart_take_stack(open->chart, (int64_t)record->header.at_ns,
	                 symbols_stack(request->assembler->symbols, record->stack));
	if (samples % SAMPLES_PER_RATE == 0)
		armer_set_period(tracer_of(request)->armer, open->key,
		                 (int64_t)TICK_NS << samples / SAMPLES_PER_RATE);
}

static void take_hit(struct open_request *request, const struct hit_record *record)
{
	struct open_trace *open = request->trace;
	struct frame function = {0};

	if (record->function != FUNCTION_NONE)
		function = symbols_function(request->assembler->symbols, record->function);
	chart_take_hit(open->chart, record, function.function ? &function : NULL);
}

void traces_take(struct open_request *request, const struct record *record)
{
	struct open_trace *open = request->trace;
	struct chart *chart = open->chart;
	int64_t at_ns = (int64_t)record->at_ns;

	if (record->flags & RECORD_AFTER_LOSS && record->type != RECORD_START && record->type != RECORD_HIT)
		chart_take_loss(chart);

	switch (record->type) {
	case RECORD_TICK:
		take_tick(request, (const void *)record);
		break;
	case RECORD_HIT:
		take_hit(request, (const void *)record);
		break;
	case RECORD_SAMPLE:
	case RECORD_NATIVE:
	case RECORD_OFF_CPU:
		chart_take_stack(chart, at_ns, request->last_stack);
		break;
	case RECORD_ON_CPU:
		chart_take_runqueue(
			chart, at_ns - (int64_t)((const struct on_cpu_record *)record)->runqueue_ns, at_ns);
		break;
	default:
		break;
	}
	if (!open->has_clock && chart_is_past_hits(chart)) {
		armer_switch_to_clock(tracer_of(request)->armer, open->key);
		open->has_clock = true;
	}
}

static void settle(struct open_request *request, const struct armed *armed, int64_t end_ns)
{
	struct open_trace *open = request->trace;
	struct trace *trace = open->trace;

	if (armed->watch_error)
		chart_fall_short(open->chart,
		                 armed->watch_error == -ENOSPC
		                         ? "the worker had no debug register free, so this is a timeline"
		                         : "the kernel refused a watchpoint, so this is a timeline");
	if (armed->ticks_ran_out)
		chart_fall_short(open->chart,
		                 "its budget ran out, and the rest has only the profile's samples");
	if (trace->trigger == TRIGGER_SLOW)
		chart_fall_short(open->chart, "it began once the request was slow");
	chart_finish(open->chart, end_ns);
	trace->from_ns = armed->since_ns - request->start_ns;
	trace->stray_hits = MAX(armed->hits - trace->hits, 0);
	if (trace->mode == TRACE_CALLS && !trace->hits)
		chart_fall_short(open->chart, "the watchpoint was set after the last call");
	tracer_learn(tracer_of(request), trace);
}

void traces_finish(struct open_request *request, const struct record *end, bool can_keep)
{
	struct open_trace *open = request->trace;
	int64_t end_ns = (int64_t)end->at_ns;

	if (!open)
		return;
	if (end->flags & RECORD_AFTER_LOSS)
		chart_take_loss(open->chart);

	struct armed armed = armer_release(tracer_of(request)->armer, open->key);
	bool done = can_keep && armed.since_ns && armed.since_ns < end_ns;
	if (done) {
		settle(request, &armed, end_ns);
		request->detail->trace = TAKE(open->trace);
	}
	if (done && open->order.id) {
		request->detail->id = open->order.id;
		log_info("trace %016" PRIx64 " is done: %s in process %d", request->detail->id,
		         request->detail->series->endpoint->chars, request->detail->pid);
	}
	close_trace(request, done);
}
