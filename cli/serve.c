#include <sys/prctl.h>

#include "cli/commands.h"
#include "cli/token.h"
#include "common/memory.h"
#include "ui/server.h"

int command_serve(struct options *options)
{
	CLEANUP(freep) char *token = NULL;
	bool alone = options->listen_fd < 0;
	int error = options->token_file ? token_read(options->token_file, &token) : 0;

	if (error)
		return error;

	CLEANUP(closep) int listen_fd = alone ? listen_open(&options->listen) : options->listen_fd;
	if (listen_fd < 0)
		return listen_fd;
	/* As a child it is started by way of /proc, and would be called "exe". */
	if (!alone)
		prctl(PR_SET_NAME, "phpapm-http");

	return server_run(&(struct server_config){
		.db_path = options->no_db ? NULL : options->collector.db_path,
		.listen_fd = listen_fd,
		.link_fd = options->link_fd,
		.token = token,
		.allowed_hosts = (const char *const *)options->allowed_hosts,
		.allowed_host_count = options->allowed_host_count,
		.on_serving = alone ? listen_announce : NULL,
	});
}
