/* /metrics, as docs/metrics.md describes it. Dashboards depend on its names: add, but never rename. */
#pragma once

#include "ui/api/api.h"

#define METRICS_PATH "/metrics"

/* The sender is allowed to ask. */
void api_metrics(const struct api *api, const struct http_request *request, struct http_reply *reply);
