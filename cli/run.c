#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/token.h"
#include "common/log.h"
#include "common/memory.h"

/* The HTTP process is this same program, started afresh so that it shares no memory with the collector. */
struct server_child {
	const struct options *options;
	int listen_fd;
	pid_t pid;
	bool announced;
};

/* It holds nothing that is worth a clean end, and may be stuck. */
static void stop_server(struct server_child *child)
{
	if (child->pid > 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	child->pid = 0;
}

static int spawn(struct server_child *child, int link_fd, bool has_database)
{
	const struct options *options = child->options;
	CLEANUP(freep) char *listen_flag = memory_printf("--listen-fd=%d", child->listen_fd);
	CLEANUP(freep) char *link_flag = memory_printf("--link-fd=%d", link_fd);
	const char *fixed[] = {"phpapm", "serve", "--db", options->collector.db_path, listen_flag, link_flag};
	CLEANUP(freep) const char **arguments = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(fixed); i++)
		*ARRAY_APPEND(arguments, count) = fixed[i];
	if (!has_database)
		*ARRAY_APPEND(arguments, count) = "--no-db";
	if (options->token_file) {
		*ARRAY_APPEND(arguments, count) = "--token-file";
		*ARRAY_APPEND(arguments, count) = options->token_file;
	}
	for (size_t i = 0; i < options->allowed_host_count; i++) {
		*ARRAY_APPEND(arguments, count) = "--allow-host";
		*ARRAY_APPEND(arguments, count) = options->allowed_hosts[i];
	}
	*ARRAY_APPEND(arguments, count) = NULL;

	/* Onto itself, which keeps a descriptor open across the exec. */
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, child->listen_fd, child->listen_fd);
	posix_spawn_file_actions_adddup2(&actions, link_fd, link_fd);

	/* The environment may hold other programs' secrets, and has nothing that it needs. */
	int error = posix_spawn(&child->pid, "/proc/self/exe", &actions, NULL, (char **)arguments,
	                        (char *[]){NULL});
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

static int start_server(void *context, bool has_database)
{
	struct server_child *child = context;
	int link[2];

	stop_server(child);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0)
		return log_failure(-errno,
		                   "cannot start the HTTP process (%s): raise the limit on open files",
		                   strerror(errno));

	int error = spawn(child, link[1], has_database);
	close(link[1]);
	if (error) {
		close(link[0]);
		return log_failure(
			error, "cannot start the HTTP process (%s): check the limits on processes and memory",
			strerror(-error));
	}
	if (!child->announced)
		listen_announce(child->listen_fd);
	child->announced = true;
	return link[0];
}

int command_run(struct options *options)
{
	CLEANUP(freep) char *token = NULL;
	int error = options->token_file ? token_read(options->token_file, &token) : 0;

	if (error)
		return error;

	CLEANUP(closep) int listen_fd = listen_open(&options->listen);
	if (listen_fd < 0)
		return listen_fd;

	CLEANUP(stop_server) struct server_child child = {.options = options, .listen_fd = listen_fd};
	struct collector_config config = options->collector;
	config.hooks = (struct collector_hooks){.context = &child, .start_server = start_server};
	return collector_run(&config);
}
