/*
 * Asking the nodes of a fleet, through their own HTTP API. Any thread may ask. A node's URL comes from the
 * store and its answer from the network, so neither is trusted.
 *
 * Here a node is a JSON object: {"name", "url"}. One with "obstacle" is not asked, and is reported with those
 * words. One with "body" gets that in place of the canvass's.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* On each call to a node. A central server refuses it, so a URL that leads back to one makes no loop. */
#define CANVASS_HEADER "Phpapm-Central"

struct canvasser;

/* `token` may be NULL. */
struct canvasser *canvasser_new(const char *token);
void canvasser_free(struct canvasser *canvasser);

struct canvass {
	const char *route;    /* what follows /api/v1/, with its query */
	const json_t *body;   /* NULL for a GET */
	bool ignores_unknown; /* a node that says 404 is in neither list */
	int64_t deadline_ns;  /* on clock_monotonic_ns() */
	/* Gets each answer, an object. Returns false if that makes no sense. May be NULL. */
	bool (*take)(void *context, const json_t *node, json_t *answer);
	void *context;

	/* The outcome. */
	json_t *answered;   /* names */
	json_t *unanswered; /* {node, error, only_ships}; the last is passed on from the node */
	int refusal_status; /* of the first node that found fault with the question itself, or 0 */
	size_t refusal;     /* its place in `unanswered` */
};

/* Returns when each of `nodes`, a list, has an outcome. */
void canvass_run(struct canvasser *canvasser, struct canvass *canvass, const json_t *nodes);
/* Suits CLEANUP(). */
void canvass_clear(struct canvass *canvass);

/* One node's answer to a GET, too large to be worth parsing; or NULL. The caller frees it. */
char *canvasser_fetch(struct canvasser *canvasser, const json_t *node, const char *route, int64_t deadline_ns,
                      size_t *ret_bytes);
