/* libmicrohttpd, with the limits and the headers that hold for every request. */
#pragma once

#include "ui/http/exchange.h"

struct http_daemon;

/* Called on the connection's own thread, so it may block. */
typedef void http_handler(void *context, const struct http_request *request, struct http_reply *reply);

/* Borrows `listen_fd`. Logs a failure. */
int http_daemon_start(int listen_fd, http_handler *handler, void *context, struct http_daemon **ret);
/* Waits for the handlers that are running. */
void http_daemon_free(struct http_daemon *daemon);
