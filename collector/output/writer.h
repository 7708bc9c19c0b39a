/* Gathers a batch, and has its own thread write it, so a slow disk never stalls the ring's reader. */
#pragma once

#include "collector/output/custodian.h"

struct writer;

/* Takes the custodian over, even if it fails. From here on only the writer's thread uses it. */
int writer_start(struct custodian *custodian, struct losses *losses, struct writer **ret);
/* One that gives each batch to a function instead, on the caller's thread. */
struct writer *writer_new_direct(void (*take)(void *context, const struct batch *batch), void *context);
/* Writes what is left. */
void writer_free(struct writer *writer);

/* The batch that is being filled. */
struct batch *writer_batch(struct writer *writer);

/* False while the store is so far behind that only rollups should be added. */
bool writer_takes_detail(const struct writer *writer);

/* Starts a new batch. The old one is handed over, or joins the backlog while the one before is unwritten. */
void writer_flush(struct writer *writer);

/* As of the last round that the thread has finished. */
struct store_health writer_health(struct writer *writer);
/* A reader has found the database unreadable. */
void writer_suspect_store(struct writer *writer);
