/* The kept requests that OTLP has yet to send: the spool from a place on, the first of them in memory. */
#pragma once

#include "storage/model.h"

/*
 * The place is in a file in memory, which outlives an HTTP process. Returns its descriptor, or logs why there
 * is none. An unset place, like one in another database, is the spool's start.
 */
int otlp_place_new(void);
void otlp_place_set_to_end(int place_fd, const char *db_path);

struct otlp_queue;

/* As spool_open(). */
int otlp_queue_open(const char *db_path, int place_fd, int64_t length_max, struct otlp_queue **ret);
void otlp_queue_free(struct otlp_queue *queue);
const char *otlp_queue_error(const struct otlp_queue *queue);

/*
 * Gives up the oldest requests past the bound, and adds their number to `*dropped`. Then reads up to
 * `count_max`, unless some are still in memory.
 */
int otlp_queue_fill(struct otlp_queue *queue, size_t count_max, int64_t *dropped);
/* As of the last fill. */
int64_t otlp_queue_length(const struct otlp_queue *queue);

/* NULL past those in memory. */
const struct request *otlp_queue_peek(const struct otlp_queue *queue, size_t index);
void otlp_queue_remove(struct otlp_queue *queue, size_t count);
