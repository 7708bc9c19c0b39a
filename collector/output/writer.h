/* Gathers a batch, and has a thread of its own write it, so that a slow disk never stalls the ring's reader.
 */
#pragma once

#include "collector/losses.h"
#include "storage/store.h"

struct writer;

/* From here on only the writer's thread uses the store. */
int writer_start(struct store *store, struct losses *losses, struct writer **ret);
/* One that gives each batch to a function instead, on the caller's thread. */
struct writer *writer_new_direct(void (*take)(void *context, const struct batch *batch), void *context);
/* Writes what is left. */
void writer_free(struct writer *writer);

/* The batch that is being filled. */
struct batch *writer_batch(struct writer *writer);

/* False while the store is so far behind that only rollups should be added. */
bool writer_takes_detail(const struct writer *writer);

/* Hands the batch over, unless the one before is still being written: then it goes on growing. */
void writer_flush(struct writer *writer);
