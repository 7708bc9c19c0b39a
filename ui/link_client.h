/* The asking end of common/link.h. Any thread may ask. */
#pragma once

#include <jansson.h>

struct link_client;

/* Borrows `fd`, which is -1 if there is no collector. */
struct link_client *link_client_new(int fd, int timeout_ms);
void link_client_free(struct link_client *client);

/*
 * Sets *ret to the answer, an object. Fails with -ENOTCONN if there is no collector, -ETIMEDOUT if it
 * is stalled, and -EPROTO if it does not know the question.
 */
int link_client_ask(struct link_client *client, const char *question, json_t **ret);
/* `details` is an object, or NULL. Also fails with -EMSGSIZE. */
int link_client_ask_with(struct link_client *client, const char *question, const json_t *details,
                         json_t **ret);
