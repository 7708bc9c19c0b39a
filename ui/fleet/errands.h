/*
 * The latest traces that were asked of nodes, and which nodes have them. Any thread may use it. It only
 * spares work: a trace that is not in here is looked for in the store, and then on every node.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct errand {
	uint64_t id;
	uint64_t request_id; /* once a node has finished it; that is then the only one in `nodes` */
	int64_t expires_ns;  /* on clock_monotonic_ns() */
	json_t *nodes;       /* as in canvass.h */
};

struct errands;

struct errands *errands_new(void);
void errands_free(struct errands *errands);

/* Keeps a copy, in place of any with that id. A finished one stays as it is. */
void errands_put(struct errands *errands, const struct errand *errand);
/* Gives a copy of the one with this id or request id. */
bool errands_find(struct errands *errands, uint64_t id, struct errand *ret);
/* Suits CLEANUP(). */
void errand_clear(struct errand *errand);
