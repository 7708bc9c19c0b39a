/* apm_pods: the one part of phpapm that talks to Kubernetes. It runs beside the collector, with no
 * privileges. */
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "ui/kubernetes/pod_watch.h"
#include "ui/privileges.h"

#define EXIT_USAGE 2
#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."

static const char help[] = "Usage: apm_pods --node NAME --output FILE\n\n"
			   "Keep a node's pods in a file, for 'phpapm run --pod-file'. Run it in a pod.\n";

static void stop(int signal_number)
{
	(void)signal_number;
	_exit(EXIT_SUCCESS);
}

static bool read_flags(int count, char **arguments, struct pod_watch_config *config)
{
	for (int i = 1; i < count; i += 2) {
		if (strcmp(arguments[i], "--node") == 0)
			config->node = arguments[i + 1];
		else if (strcmp(arguments[i], "--output") == 0)
			config->path = arguments[i + 1];
		else
			return false;
	}
	return config->path && config->node && config->node[0] &&
	       !config->node[strspn(config->node, NAME_CHARACTERS)];
}

int main(int count, char **arguments)
{
	struct pod_watch_config config = {.account_folder = ACCOUNT_FOLDER};
	const char *host = getenv("KUBERNETES_SERVICE_HOST");
	const char *port = getenv("KUBERNETES_SERVICE_PORT");

	if (count == 2 && strcmp(arguments[1], "--help") == 0) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	if (!read_flags(count, arguments, &config)) {
		fputs(help, stderr);
		return EXIT_USAGE;
	}
	if (!host || !port)
		return log_failure(EXIT_USAGE,
		                   "KUBERNETES_SERVICE_HOST or _PORT is not set: run this in a pod");
	if (privileges_drop() < 0)
		return EXIT_FAILURE;

	CLEANUP(freep)
	char *server = strchr(host, ':') ? memory_printf("https://[%s]:%s", host, port)
	                                 : memory_printf("https://%s:%s", host, port);
	config.server = server;
	/* A container's first process is not ended by a signal that it has no handler for. */
	signal(SIGTERM, stop);
	signal(SIGPIPE, SIG_IGN);
	pod_watch_run(&config);
	return EXIT_FAILURE;
}
