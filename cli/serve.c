#include <sys/prctl.h>

#include "cli/commands.h"
#include "cli/exports.h"
#include "cli/token.h"
#include "common/memory.h"
#include "ui/server.h"

static struct server_config config_of(const struct options *options, const char *token)
{
	return (struct server_config){
		.db_path = options->no_db ? NULL : options->collector.db_path,
		.listen_fd = options->listen_fd,
		.link_fd = options->link_fd,
		.token = token,
		.allowed_hosts = (const char *const *)options->allowed_hosts,
		.allowed_host_count = options->allowed_host_count,
	};
}

int command_serve(struct options *options)
{
	CLEANUP(freep) char *token = NULL;
	CLEANUP(freep) char *node_token = NULL;
	CLEANUP(clickhouse_access_clear) struct clickhouse_access clickhouse = {0};
	int error = options->token_file ? token_read(options->token_file, &token) : 0;

	if (!error && options->node_token_file)
		error = token_read_for("--node-token-file", options->node_token_file, &node_token);
	if (!error)
		error = clickhouse_access_read(&options->exports, true, &clickhouse);
	if (error)
		return error;

	CLEANUP(closep) int listen_fd = listen_open(&options->listen);
	if (listen_fd < 0)
		return listen_fd;

	struct server_config config = config_of(options, token);
	config.listen_fd = listen_fd;
	config.is_fleet = clickhouse.config.url != NULL;
	config.clickhouse = clickhouse.config;
	config.node_token = node_token;
	config.on_serving = listen_announce;
	return server_run(&config);
}

/*
 * The link ends before the collector's last write, and a byte on --end-fd follows that. No byte comes from a
 * collector that was killed: its successor may already be running, and must be the only one to ship.
 */
static bool collector_ended_well(const struct options *options)
{
	char byte;

	close(options->listen_fd);
	close(options->link_fd);
	return options->end_fd >= 0 && read(options->end_fd, &byte, 1) == 1;
}

int command_http(struct options *options)
{
	CLEANUP(freep) char *token = NULL;
	struct exports exports = {0};
	int error = options->token_file ? token_read(options->token_file, &token) : 0;

	/* It is started by way of /proc, and would be called "exe". */
	prctl(PR_SET_NAME, "phpapm-http");
	if (!error)
		error = exports_open(options, &exports);
	if (error)
		return error;

	struct server_config config = config_of(options, token);
	config.start_exports = exports_start;
	config.exports = (struct export_source){.context = &exports, .report = exports_report};
	error = server_run(&config);
	if (!error && collector_ended_well(options))
		exports_finish(&exports);
	/* An exporter may be inside a library whose exit handlers would free what it is using. */
	_exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}
