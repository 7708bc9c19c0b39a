/* How things stand now: what the collector says of itself, and what this process can see. */
#include <errno.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/overflow.h"
#include "storage/losses.h"
#include "ui/api/call.h"

static const char *collector_state(int link_error)
{
	if (link_error == -ENOTCONN)
		return "absent";
	return link_error ? "stalled" : "running";
}

int api_refuse_stalled(struct http_reply *reply)
{
	return http_reply_error(reply, HTTP_UNAVAILABLE,
	                        "the collector does not answer: it is stopped, starting or short of CPU");
}

void api_readiness(const struct api *api, struct http_reply *reply)
{
	json_auto_t *answer = NULL;
	int error = link_client_ask(api->link, "ready", &answer);

	/* Without a collector there is nothing to wait for. */
	if (error == -ENOTCONN || json_is_true(json_object_get(answer, "ready")))
		http_reply_json(reply, json_pack("{s:b}", "ready", true));
	else if (error)
		api_refuse_stalled(reply);
	else
		http_reply_error(reply, HTTP_UNAVAILABLE, "the collector is still attaching to PHP");
}

void api_suspect_store(const struct api *api)
{
	json_auto_t *answer = NULL;

	link_client_ask(api->link, "check_store", &answer);
}

/* A row that lacks the field is not about it, and passes. */
static bool has_name(const json_t *row, const char *field, const char *wanted)
{
	const json_t *value = json_object_get(row, field);

	return !wanted || !value || (json_is_string(value) && strcmp(json_string_value(value), wanted) == 0);
}

/* The rows of one of the collector's lists that pass the filter. Sets `*truncated` if it cuts them. */
static json_t *filtered(const json_t *rows, const struct filter *filter, bool *truncated)
{
	json_t *passed = json_array();
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (!has_name(row, "service", filter->service) ||
		    !has_name(row, "endpoint", filter->endpoint) ||
		    !has_name(row, "namespace", filter->namespace) || !has_name(row, "pod", filter->pod))
			continue;
		if (filter->limit && json_array_size(passed) == filter->limit)
			*truncated = true;
		else
			json_array_append(passed, row);
	}
	return passed;
}

int api_targets(struct call *call)
{
	json_auto_t *answer = NULL;
	int error = link_client_ask(call->api->link, "targets", &answer);
	bool truncated = false;
	json_t *targets;

	if (error && error != -ENOTCONN)
		return api_refuse_stalled(call->reply);
	targets = filtered(json_object_get(answer, "targets"), &call->filter, &truncated);
	http_reply_json(call->reply, json_pack("{s:s, s:b, s:o}", "collector", collector_state(error),
	                                       "truncated", truncated, "targets", targets));
	return 0;
}

static int by_elapsed_time(const void *left, const void *right)
{
	json_int_t a = json_integer_value(json_object_get(*(json_t *const *)left, "elapsed_us"));
	json_int_t b = json_integer_value(json_object_get(*(json_t *const *)right, "elapsed_us"));

	return (a < b) - (a > b);
}

/* So that a limit never cuts off the request that is stuck. */
static json_t *longest_first(const json_t *requests)
{
	size_t count = json_array_size(requests);
	CLEANUP(freep) json_t **rows = memory_resize(NULL, count + 1, sizeof(json_t *));
	json_t *sorted = json_array();

	for (size_t i = 0; i < count; i++)
		rows[i] = json_array_get(requests, i);
	qsort(rows, count, sizeof(json_t *), by_elapsed_time);
	for (size_t i = 0; i < count; i++)
		json_array_append(sorted, rows[i]);
	return sorted;
}

int api_live(struct call *call)
{
	json_auto_t *answer = NULL;
	int error = link_client_ask(call->api->link, "live", &answer);
	json_auto_t *in_flight = longest_first(json_object_get(answer, "requests"));
	bool truncated = false;
	json_t *requests;
	json_t *pools;

	if (error && error != -ENOTCONN)
		return api_refuse_stalled(call->reply);
	requests = filtered(in_flight, &call->filter, &truncated);
	pools = filtered(json_object_get(answer, "pools"), &call->filter, &truncated);
	http_reply_json(call->reply, json_pack("{s:s, s:b, s:o, s:o}", "collector", collector_state(error),
	                                       "truncated", truncated, "requests", requests, "pools", pools));
	return 0;
}

/* 0 if unknown. */
static int64_t resident_bytes(void)
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/self/statm", "re");
	long long pages;

	if (!file || fscanf(file, "%*s %lld", &pages) != 1)
		return 0;
	return pages * sysconf(_SC_PAGESIZE);
}

json_t *api_server_status(const struct api *api)
{
	json_t *server = json_object();

	json_object_set_new(server, "pid", json_integer(getpid()));
	json_object_set_new(server, "uptime_s",
	                    json_integer((clock_monotonic_ns() - api->started_ns) / NS_PER_S));
	json_object_set_new(server, "cpu_us",
	                    json_integer(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US));
	json_object_set_new(server, "memory_bytes", json_from_nonzero(resident_bytes()));
	return server;
}

/* Whatever else the collector says of itself passes through. */
static json_t *collector_json(json_t *answer, const char *state)
{
	json_t *collector = json_pack("{s:s, s:n, s:n, s:n, s:n}", "state", state, "pid", "uptime_s",
	                              "cpu_us", "memory_bytes");

	json_object_update(collector, answer);
	json_object_del(collector, "losses");
	json_object_del(collector, "store");
	return collector;
}

static json_t *store_json(const struct store_usage *usage, json_t *health)
{
	json_t *store = json_pack("{s:n, s:n, s:n}", "trouble", "set_aside", "set_aside_bytes");

	json_object_update(store, health);
	json_object_set_new(store, "disk_bytes", json_from_nonzero(usage->size_bytes));
	json_object_set_new(store, "oldest", json_from_time(usage->oldest_unix_s * US_PER_S));
	json_object_set_new(store, "newest", json_from_time(usage->newest_unix_s * US_PER_S));
	json_object_set_new(store, "oldest_request", json_from_time(usage->oldest_request_unix_s * US_PER_S));
	return store;
}

static json_t *export_count_json(int64_t count)
{
	return count == EXPORT_UNKNOWN ? json_null() : json_integer(count);
}

static json_t *export_json(const struct export_report *report)
{
	const struct export_state *state = &report->state;
	CLEANUP(text_unrefp) struct text *trouble = state->trouble[0] ? text_from(state->trouble) : NULL;
	json_t *export = json_pack("{s:s, s:s}", "name", report->name, "destination", report->destination);

	json_object_set_new(export, "last_success", json_from_time(state->success_unix_us));
	json_object_set_new(export, "trouble", json_from_text(trouble));
	json_object_set_new(export, "sent", export_count_json(state->sent));
	json_object_set_new(export, "dropped", export_count_json(state->dropped));
	json_object_set_new(export, "queued", export_count_json(state->queued));
	json_object_set_new(export, "rejected_spans", export_count_json(state->rejected_spans));
	return export;
}

static json_t *exports_json(const struct api *api)
{
	struct export_report reports[EXPORTS_MAX];
	size_t count = export_source_read(&api->exports, reports);
	json_t *exports = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(exports, export_json(&reports[i]));
	return exports;
}

static json_t *losses_json(const struct loss_list *list)
{
	json_t *losses = json_object();

	for (size_t i = 0; list && i < list->count; i++)
		json_object_set_new(losses, list->rows[i].cause, json_integer(list->rows[i].count));
	return losses;
}

static void add_meanings(json_t *members)
{
	json_t *meanings = json_object();

#define X(name, meaning) json_object_set_new(meanings, #name, json_string(meaning));
	LOSSES(X)
	json_object_set_new(members, "loss_meanings", meanings);
	meanings = json_object();
	OVERFLOWS(X)
	json_object_set_new(members, "overflow_meanings", meanings);
#undef X
}

static int read_store_status(struct call *call, struct store_usage *usage, struct loss_list **losses)
{
	int error = call_take_reader(call);

	call->filter.limit = 0;
	if (!error)
		error = call_check_read(call, reader_usage(call->reader, call->filter.deadline_ns, usage));
	if (!error)
		error = call_check_read(call, reader_losses(call->reader, &call->filter, losses));
	return error;
}

int api_status(struct call *call)
{
	CLEANUP(result_freep) struct loss_list *stored = NULL;
	json_auto_t *answer = NULL;
	int link_error = link_client_ask(call->api->link, "status", &answer);
	json_t *live_losses = json_object_get(answer, "losses");
	struct store_usage usage = {0};
	struct json_writer writer;
	json_t *members;
	int error = call->api->readers ? read_store_status(call, &usage, &stored) : 0;

	if (error)
		return error;
	members = json_pack("{s:s}", "version", PHPAPM_VERSION);
	json_object_set_new(
		members, "collector",
		collector_json(answer, api_is_fleet(call->api) ? "fleet" : collector_state(link_error)));
	json_object_set_new(members, "server", api_server_status(call->api));
	json_object_set_new(members, "store", store_json(&usage, json_object_get(answer, "store")));
	json_object_set_new(members, "losses", live_losses ? json_incref(live_losses) : losses_json(stored));
	json_object_set_new(members, "range_losses", losses_json(stored));
	json_object_set_new(members, "exports", exports_json(call->api));
	add_meanings(members);
	error = call_begin_json(call, members, &writer);
	if (!error)
		json_writer_end(&writer);
	return error;
}
