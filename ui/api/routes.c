#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "ui/api/params.h"

/* For an answer's reads and its wait for a reader together. Past it, the client gets 503. */
#define READ_TIMEOUT_NS (10 * NS_PER_S)

static const struct route {
	const char *method;
	const char *path; /* an id follows if it ends in a slash */
	int (*handle)(struct call *call);
	bool reads_store;
	size_t default_limit; /* 0: as many as a reader gives */
} routes[] = {
	{"GET", "endpoints", api_endpoints, true, 1000},
	{"GET", "queries", api_queries, true, 1000},
	{"GET", "services", api_services, true, 1000},
	{"GET", "pods", api_pods, true, 1000},
	{"GET", "requests", api_requests, true, 100},
	{"GET", "requests/", api_request, true, 0},
	{"GET", "profile", api_profile, true, 0},
	{"GET", "timeseries", api_timeseries, true, 0},
	{"GET", "histogram", api_histogram, true, 0},
	{"GET", "findings", api_findings, true, 1000},
	{"GET", "errors", api_errors, true, 1000},
	{"GET", "pools", api_pools, true, 1000},
	{"GET", "traces/", api_trace, true, 0},
	/* These wait for the collector, and must hold no reader meanwhile. */
	{"GET", "targets", api_targets, false, 0},
	{"GET", "live", api_live, false, 1000},
	{"GET", "status", api_status, false, 0},
	{"POST", "traces", api_start_trace, false, 0},
	{"GET", "tracing", api_tracing, false, 0},
	{"POST", "tracing", api_tracing, false, 0},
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
	int error;

	call->now_unix_us = clock_unix_us();
	call->filter.limit = route->default_limit;
	call->filter.deadline_ns = clock_monotonic_ns() + READ_TIMEOUT_NS;
	error = params_read_filter(call);
	if (!error && route->reads_store)
		error = call_take_reader(call);
	if (!error)
		error = route->handle(call);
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
	if (!found) {
		http_reply_error(reply, HTTP_NOT_FOUND, "there is no route \"%.100s\"", request->path);
	} else if (http_require_method(request, found->method, reply) == 0) {
		call.path_id = path + strlen(found->path);
		run(found, &call);
	}
}
