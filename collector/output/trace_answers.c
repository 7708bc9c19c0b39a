#include "collector/output/trace_answers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#define BAD_REQUEST 400
#define FORBIDDEN 403
#define CONFLICT 409
#define TOO_MANY 429

#define ID_DIGITS 16
#define WAIT_S_DEFAULT 60
#define WAIT_S_MAX 3600

/* Reads the members of a question, and keeps the first thing that is wrong with them. */
struct members {
	json_t *left; /* those not read yet */
	json_t *refusal;
};

static void members_clear(struct members *members)
{
	json_decref(members->left);
	json_decref(members->refusal);
}

__attribute__((format(printf, 3, 4))) static void refuse(struct members *members, int status,
                                                         const char *format, ...)
{
	va_list arguments;

	if (members->refusal)
		return;
	va_start(arguments, format);
	members->refusal =
		json_pack("{s:i, s:o?}", "status", status, "error", json_vsprintf(format, arguments));
	va_end(arguments);
}

/* NULL if it is missing or null. The question still holds it. */
static json_t *take_member(struct members *members, const char *name)
{
	json_t *value = json_object_get(members->left, name);

	json_object_del(members->left, name);
	return json_is_null(value) ? NULL : value;
}

static const char *take_string(struct members *members, const char *name)
{
	json_t *value = take_member(members, name);

	if (value && !json_is_string(value))
		refuse(members, BAD_REQUEST, "%s must be a string", name);
	return json_string_length(value) ? json_string_value(value) : NULL;
}

static int64_t take_integer(struct members *members, const char *name, int64_t min, int64_t max,
                            int64_t fallback)
{
	json_t *value = take_member(members, name);

	if (json_is_integer(value) && json_integer_value(value) >= min && json_integer_value(value) <= max)
		return json_integer_value(value);
	if (value)
		refuse(members, BAD_REQUEST, "%s must be a whole number from %" PRId64 " to %" PRId64, name,
		       min, max);
	return fallback;
}

static int64_t take_budget_ns(struct members *members, const struct tracer *tracer, int64_t fallback_ns)
{
	json_t *value = take_member(members, "budget_ms");
	double budget_ns = json_number_value(value) * NS_PER_MS;

	if (!value)
		return fallback_ns;
	if (budget_ns >= 1 && budget_ns <= (double)tracer->config.max_budget_ns)
		return (int64_t)budget_ns;
	refuse(members, BAD_REQUEST,
	       "budget_ms must be a number above 0, and at most %g (--max-trace-budget)",
	       (double)tracer->config.max_budget_ns / NS_PER_MS);
	return fallback_ns;
}

static json_t *finish(struct members *members)
{
	const char *unknown = json_object_iter_key(json_object_iter(members->left));

	if (unknown)
		refuse(members, BAD_REQUEST, "there is no field \"%s\"", unknown);
	return TAKE(members->refusal);
}

struct service_search {
	const char *name;
	bool found;
	bool is_pool;
	bool has_requests;
	bool any_unnamed;
};

static void look_at_target(void *context, const struct target *target)
{
	struct service_search *search = context;

	search->any_unnamed |= !target->service && target->request_probes;
	if (!target->service || strcmp(target->service->chars, search->name) != 0)
		return;
	search->found = true;
	search->has_requests |= target->request_probes != NULL;
	search->is_pool |= !target->container && strcmp(target->sapi, "fpm-fcgi") == 0;
}

static void check_service(struct members *members, struct targets *targets, struct demand *demand)
{
	struct service_search search = {.name = demand->service};

	targets_each(targets, look_at_target, &search);
	/* A pool that starts its workers on demand has no name until then. */
	demand->is_pool = search.is_pool || !search.found;
	if (search.found ? !search.has_requests : !search.any_unnamed)
		refuse(members, BAD_REQUEST, "no service \"%s\" serves requests here: see the targets",
		       search.name);
}

static enum trace_mode take_mode(struct members *members, const struct tracer *tracer)
{
	const char *name = take_string(members, "mode");

	if (!name || strcmp(name, trace_mode_name(TRACE_TIMELINE)) == 0)
		return TRACE_TIMELINE;
	if (strcmp(name, trace_mode_name(TRACE_CALLS)) != 0)
		refuse(members, BAD_REQUEST, "mode must be \"timeline\" or \"calls\"");
	else if (tracer->watchpoint_obstacle)
		refuse(members, CONFLICT, "calls cannot be traced: %s; use the mode \"timeline\"",
		       tracer->watchpoint_obstacle);
	return TRACE_CALLS;
}

/* A central server chooses it. 0 leaves that to the collector. */
static uint64_t take_id(struct members *members, const struct tracer *tracer)
{
	const char *text = take_string(members, "id");
	uint64_t id = text ? strtoull(text, NULL, 16) : 0;

	if (text && (!id || strlen(text) != ID_DIGITS || strspn(text, "0123456789abcdef") != ID_DIGITS))
		refuse(members, BAD_REQUEST, "id must be %d hexadecimal digits", ID_DIGITS);
	else if (demands_state(tracer->demands, id))
		refuse(members, CONFLICT, "there is a trace with that id already");
	return id;
}

static struct demand take_demand(struct members *members, const struct answer_sources *sources)
{
	const struct tracer_config *config = &sources->tracer->config;
	enum trace_mode mode = take_mode(members, sources->tracer);
	bool takes_most = mode == TRACE_TIMELINE || config->triggers.budget_ns > config->max_budget_ns;
	struct demand demand = {0};

	demand.service = take_string(members, "service");
	demand.path = take_string(members, "path");
	demand.endpoint = take_string(members, "endpoint");
	demand.wait_ns = take_integer(members, "wait_s", 1, WAIT_S_MAX, WAIT_S_DEFAULT) * NS_PER_S;
	demand.budget_ns = take_budget_ns(members, sources->tracer,
	                                  takes_most ? config->max_budget_ns : config->triggers.budget_ns);
	demand.order = tracer_order(sources->tracer, mode, demand.budget_ns);
	demand.id = take_id(members, sources->tracer);
	if (demand.path && demand.endpoint)
		refuse(members, BAD_REQUEST, "give either path or endpoint");
	if (demand.path && demand.path[0] != '/')
		refuse(members, BAD_REQUEST, "path must start with a slash");
	if (demand.service)
		check_service(members, sources->targets, &demand);
	return demand;
}

json_t *answer_start_trace(const struct answer_sources *sources, json_t *details)
{
	CLEANUP(members_clear) struct members members = {.left = json_copy(details)};
	char id_text[ID_DIGITS + 1];
	uint64_t id;

	if (!sources->tracer->config.max_budget_ns)
		refuse(&members, FORBIDDEN, "on-demand traces are forbidden here, by --max-trace-budget 0");

	struct demand demand = take_demand(&members, sources);
	json_t *refusal = finish(&members);
	if (refusal)
		return refusal;

	int error = demands_add(sources->tracer->demands, &demand, &id);
	if (error == -EBUSY)
		refuse(&members, TOO_MANY, "%d traces are waiting already: try again when one has ended",
		       WANTS_MAX);
	else if (error)
		refuse(&members, BAD_REQUEST,
		       "path must have no query string, endpoint must be like \"GET /orders/{id}\", and each "
		       "at "
		       "most %d bytes",
		       PATTERN_BYTES - 2);
	if (error)
		return finish(&members);

	/* Not the path, which may hold a token. */
	snprintf(id_text, sizeof(id_text), "%016" PRIx64, id);
	log_info("trace %s was asked for: %s, adding at most %g ms", id_text,
	         trace_mode_name(demand.order.watch ? TRACE_CALLS : TRACE_TIMELINE),
	         (double)demand.budget_ns / NS_PER_MS);
	return json_pack("{s:s, s:I}", "id", id_text, "wait_s", (json_int_t)(demand.wait_ns / NS_PER_S));
}

static uint64_t id_in(const json_t *details)
{
	const char *id = json_string_value(json_object_get(details, "id"));

	return id ? strtoull(id, NULL, 16) : 0;
}

json_t *answer_trace_state(const struct answer_sources *sources, json_t *details)
{
	return json_pack("{s:s?}", "state", demands_state(sources->tracer->demands, id_in(details)));
}

json_t *answer_cancel_trace(const struct answer_sources *sources, json_t *details)
{
	demands_cancel(sources->tracer->demands, id_in(details));
	return answer_trace_state(sources, details);
}

static struct trace_triggers take_triggers(struct members *members, const struct tracer *tracer)
{
	const struct trace_triggers *old = &tracer->config.triggers;
	struct trace_triggers new = *old;
	json_t *slow = take_member(members, "slow");

	new.timeline_every = take_integer(members, "timeline_every", 0, TRACE_EVERY_MAX, old->timeline_every);
	new.calls_every = take_integer(members, "calls_every", 0, TRACE_EVERY_MAX, old->calls_every);
	new.budget_ns = take_budget_ns(members, tracer, old->budget_ns);
	new.running_max = (int)take_integer(members, "max_running", 1, RUNNING_TRACES_MAX, old->running_max);
	new.per_second_max =
		(int)take_integer(members, "max_per_second", 1, TRACES_PER_SECOND_MAX, old->per_second_max);
	if (slow && !json_is_boolean(slow))
		refuse(members, BAD_REQUEST, "slow must be true or false");
	else if (slow)
		new.slow = json_is_true(slow);
	if (new.calls_every && tracer->watchpoint_obstacle)
		refuse(members, CONFLICT, "calls cannot be traced: %s", tracer->watchpoint_obstacle);
	return new;
}

static json_t *change_triggers(struct tracer *tracer, json_t *details)
{
	CLEANUP(members_clear) struct members members = {.left = json_copy(details)};

	if (!tracer->config.max_budget_ns)
		refuse(&members, FORBIDDEN,
		       "tracing cannot be changed here, because of --max-trace-budget 0");

	struct trace_triggers triggers = take_triggers(&members, tracer);
	json_t *refusal = finish(&members);
	if (refusal)
		return refusal;

	CLEANUP(freep) char *text = json_dumps(details, JSON_COMPACT);
	log_info("tracing was changed: %s", text);
	tracer_set_triggers(tracer, &triggers);
	return NULL;
}

json_t *answer_tracing(const struct answer_sources *sources, json_t *details)
{
	struct tracer *tracer = sources->tracer;
	const struct trace_triggers *triggers = &tracer->config.triggers;
	json_t *refusal = json_object_size(details) ? change_triggers(tracer, details) : NULL;
	struct armer_counts counts = armer_count(tracer->armer);

	if (refusal)
		return refusal;
	return json_pack("{s:I, s:I, s:f, s:b, s:i, s:i, s:f, s:s?, s:i, s:i, s:I, s:I}", "timeline_every",
	                 (json_int_t)triggers->timeline_every, "calls_every",
	                 (json_int_t)triggers->calls_every, "budget_ms",
	                 (double)triggers->budget_ns / NS_PER_MS, "slow", triggers->slow, "max_running",
	                 triggers->running_max, "max_per_second", triggers->per_second_max, "max_budget_ms",
	                 (double)tracer->config.max_budget_ns / NS_PER_MS, "calls_unavailable",
	                 tracer->watchpoint_obstacle, "running", counts.running, "waiting",
	                 demands_count(tracer->demands), "capped", (json_int_t)counts.capped, "stray_hits",
	                 (json_int_t)tracer->shared->stray_hits);
}
