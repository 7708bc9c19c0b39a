/* Follows one node's pods in the API server, and keeps the file of common/pod_file.h up to date. */
#pragma once

struct pod_watch_config {
	const char *server;         /* https://HOST:PORT */
	const char *account_folder; /* with token and ca.crt */
	const char *node;
	const char *path;
};

/* Outlasts any trouble with the server. Returns only if the file cannot be written, which it logs. */
int pod_watch_run(const struct pod_watch_config *config);
