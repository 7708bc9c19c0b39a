/* The privileged process: watches PHP and fills the store. It talks to no network. */
#pragma once

#include "collector/discover/targets.h"
#include "collector/naming/endpoints.h"
#include "storage/store.h"

struct collector_config {
	const char *db_path;
	struct store_limits limits;
	struct targets_config targets;
	struct endpoint_rules endpoints;
	int hz;

	/* Starts the HTTP process, again if it ends. Returns our end of the link, or a logged negative errno.
	 */
	int (*start_server)(void *context);
	void *server_context;
};

/* Runs until SIGINT, SIGTERM or SIGHUP. Returns 0, or a negative errno that it has logged. */
int collector_run(const struct collector_config *config);
