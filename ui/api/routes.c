#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "ui/api/fleet.h"
#include "ui/api/params.h"

/* For an answer's reads and its wait for a reader together. Past it, the client gets 503. */
#define READ_TIMEOUT_NS (10 * NS_PER_S)

static const struct route {
	const char *method;
	const char *path; /* an id follows if it ends in a slash */
	int (*handle)(struct call *call);
	int (*handle_fleet)(struct call *call); /* on a central server, if that differs */
	bool reads_store;
	size_t default_limit; /* 0: as many as a reader gives */
} routes[] = {
	{"GET", "endpoints", api_endpoints, NULL, true, 1000},
	{"GET", "queries", api_queries, NULL, true, 1000},
	{"GET", "services", api_services, NULL, true, 1000},
	{"GET", "pods", api_pods, NULL, true, 1000},
	{"GET", "nodes", api_nodes, NULL, true, 0},
	{"GET", "requests", api_requests, NULL, true, 100},
	{"GET", "requests/", api_request, NULL, true, 0},
	{"GET", "profile", api_profile, NULL, true, 0},
	{"GET", "timeseries", api_timeseries, NULL, true, 0},
	{"GET", "histogram", api_histogram, NULL, true, 0},
	{"GET", "findings", api_findings, NULL, true, 1000},
	{"GET", "errors", api_errors, NULL, true, 1000},
	{"GET", "pools", api_pools, NULL, true, 1000},
	/* These wait for the collector or for nodes, and must hold no reader meanwhile. */
	{"GET", "targets", api_targets, fleet_api_targets, false, 0},
	{"GET", "live", api_live, fleet_api_live, false, 1000},
	{"GET", "status", api_status, NULL, false, 0},
	{"POST", "traces", api_start_trace, fleet_api_start_trace, false, 0},
	{"GET", "traces/", api_trace, fleet_api_trace, false, 0},
	{"POST", "traces/cancel/", api_cancel_trace, fleet_api_cancel_trace, false, 0},
	{"GET", "tracing", api_tracing, fleet_api_tracing, false, 0},
	{"POST", "tracing", api_tracing, fleet_api_tracing, false, 0},
};

static bool matches(const struct route *route, const char *path)
{
	size_t length = strlen(route->path);

	if (route->path[length - 1] == '/')
		return strncmp(path, route->path, length) == 0;
	return strcmp(path, route->path) == 0;
}

static void run(const struct route *route, struct call *call)
{
	bool asks_nodes = route->handle_fleet && api_is_fleet(call->api);
	int error;

	call->now_unix_us = clock_unix_us();
	call->filter.limit = route->default_limit;
	call->filter.deadline_ns = clock_monotonic_ns() + READ_TIMEOUT_NS;
	error = params_read_filter(call);
	if (!error && route->reads_store)
		error = call_take_reader(call);
	if (!error)
		error = asks_nodes ? route->handle_fleet(call) : route->handle(call);
	call_finish(call, error);
}

void api_handle(const struct api *api, const struct http_request *request, struct http_reply *reply)
{
	const char *path = request->path + strlen(API_PREFIX);
	struct call call = {.api = api, .request = request, .reply = reply};
	const struct route *found = NULL;

	for (const struct route *route = routes; route < routes + ARRAY_LENGTH(routes); route++) {
		if (matches(route, path) && (!found || strcmp(route->method, request->method) == 0))
			found = route;
	}
	if (api_is_fleet(api) && http_fields_get(&request->headers, CANVASS_HEADER)) {
		http_reply_error(reply, HTTP_UNAVAILABLE, "that address is a central server's, not a node's");
	} else if (!found) {
		http_reply_error(reply, HTTP_NOT_FOUND, "there is no route \"%.100s\"", request->path);
	} else if (http_require_method(request, found->method, reply) == 0) {
		call.path_id = path + strlen(found->path);
		run(found, &call);
	}
}
