/* A client of the HTTP API, for the terminal programs. It logs nothing: client_error() has the words. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define CLIENT_DEFAULT_URL "http://127.0.0.1:9974"

struct client;

/*
 * `url` is where the pages are, as people type it: "apm:9974", "https://example.com/apm/", or a link copied
 * from the browser. `token` may be NULL. Returns 0, or -EINVAL if that is no HTTP address.
 */
int client_new(const char *url, const char *token, struct client **ret);
void client_free(struct client *client);

static inline void client_freep(struct client **client)
{
	client_free(*client);
}

/* For showing: without any password that was in it. */
const char *client_url(const struct client *client);

/*
 * While a call waits, `keep_waiting` runs whenever `fd` can be read (-1 for none), and at least ten times a
 * second. If it returns false, the call ends with -ECANCELED.
 */
void client_set_waiter(struct client *client, int fd, bool (*keep_waiting)(void *context), void *context);

/*
 * `route` is what follows /api/v1/. `parameters` is NULL or an object of strings. `*ret` is an object.
 * Returns 0, -EACCES if the server wants another token, -ENOENT for a 404, -EREMOTEIO for its other errors,
 * -EPROTO if what answers is not phpapm, or -ENOTCONN if nothing does.
 */
int client_get(struct client *client, const char *route, json_t *parameters, json_t **ret);
int client_post(struct client *client, const char *route, const json_t *body, json_t **ret);

/* The cause of the last failure, and its remedy. It can quote the server: repair it before printing. */
const char *client_error(const struct client *client);
