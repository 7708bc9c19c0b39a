/* The routes under /api/v1/, as docs/openapi.yaml describes them. */
#pragma once

#include "common/export_report.h"
#include "ui/api/reader_pool.h"
#include "ui/fleet/canvass.h"
#include "ui/fleet/errands.h"
#include "ui/http/exchange.h"
#include "ui/link_client.h"

#define API_PREFIX "/api/v1/"

struct api {
	struct reader_pool *readers; /* NULL while the collector has no database open */
	struct link_client *link;
	struct export_source exports;
	/* Both are NULL unless this is a fleet's central server. */
	struct canvasser *canvasser;
	struct errands *errands;
	int64_t started_ns; /* on clock_monotonic_ns() */
};

static inline bool api_is_fleet(const struct api *api)
{
	return api->canvasser != NULL;
}

/* The request's path starts with API_PREFIX, and its sender is allowed to ask. */
void api_handle(const struct api *api, const struct http_request *request, struct http_reply *reply);

/* What this process costs: {pid, uptime_s, cpu_us, memory_bytes}. */
json_t *api_server_status(const struct api *api);

/* For /readyz. */
void api_readiness(const struct api *api, struct http_reply *reply);

/* Asks the collector, if there is one, to look for damage in the database. */
void api_suspect_store(const struct api *api);
