#include "collector/output/writer.h"

#include <pthread.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#define DETAIL_BYTES_MAX (8 << 20)
/* Past this the batch is dropped, and counted as `store_behind`. */
#define BATCH_BYTES_MAX (16 << 20)
/* A batch that has failed this often is dropped too, since it may itself be what does not fit. */
#define ATTEMPTS_MAX 20

struct writer {
	struct store *store;
	struct losses *losses;
	struct batch *filling;
	pthread_t thread;
	void (*take)(void *context, const struct batch *batch); /* if set, there is no store and no thread */
	void *context;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch *handed_over;
	int attempts;
	bool busy;
	bool ending;
};

static void *write_batches(void *context)
{
	struct writer *writer = context;
	uint64_t number = store_last_batch(writer->store) + 1;

	pthread_mutex_lock(&writer->lock);
	while (writer->busy || !writer->ending) {
		if (!writer->busy) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}

		/* While `busy` is set, the batch is ours. */
		pthread_mutex_unlock(&writer->lock);
		if (batch_is_empty(writer->handed_over))
			batch_free(TAKE(writer->handed_over));
		if (writer->handed_over && store_add_batch(writer->store, number, writer->handed_over) == 0) {
			batch_free(TAKE(writer->handed_over));
			number++;
		}
		store_maintain(writer->store, clock_unix_us());
		pthread_mutex_lock(&writer->lock);
		writer->busy = false;
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

int writer_start(struct store *store, struct losses *losses, struct writer **ret)
{
	CLEANUP(freep) struct writer *writer = memory_new(sizeof(*writer));

	writer->store = store;
	writer->losses = losses;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);

	int error = pthread_create(&writer->thread, NULL, write_batches, writer);
	if (error)
		return log_failure(-error, "cannot start a thread (%s): raise the limit on processes",
		                   strerror(error));
	writer->filling = batch_new();
	*ret = TAKE(writer);
	return 0;
}

struct writer *writer_new_direct(void (*take)(void *context, const struct batch *batch), void *context)
{
	struct writer *writer = memory_new(sizeof(*writer));

	writer->take = take;
	writer->context = context;
	writer->filling = batch_new();
	return writer;
}

struct batch *writer_batch(struct writer *writer)
{
	return writer->filling;
}

bool writer_takes_detail(const struct writer *writer)
{
	return batch_size_bytes(writer->filling) < DETAIL_BYTES_MAX;
}

static void drop(struct writer *writer, struct batch **batch)
{
	batch_free(TAKE(*batch));
	writer->losses->counts[LOSS_store_behind]++;
}

void writer_flush(struct writer *writer)
{
	if (writer->take) {
		writer->take(writer->context, writer->filling);
		batch_free(writer->filling);
		writer->filling = batch_new();
		return;
	}

	pthread_mutex_lock(&writer->lock);
	if (!writer->busy) {
		if (writer->handed_over && ++writer->attempts == ATTEMPTS_MAX)
			drop(writer, &writer->handed_over);
		if (!writer->handed_over) {
			writer->handed_over = writer->filling;
			writer->filling = batch_new();
			writer->attempts = 0;
		}
		writer->busy = true;
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);

	if (batch_size_bytes(writer->filling) > BATCH_BYTES_MAX) {
		drop(writer, &writer->filling);
		writer->filling = batch_new();
	}
}

static void wait_until_idle(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	while (writer->busy)
		pthread_cond_wait(&writer->changed, &writer->lock);
	pthread_mutex_unlock(&writer->lock);
}

static void end_thread(struct writer *writer)
{
	/* The first round may go to a batch that had failed. */
	for (int round = 0; round < 2; round++) {
		wait_until_idle(writer);
		writer_flush(writer);
	}
	pthread_mutex_lock(&writer->lock);
	writer->ending = true;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->thread, NULL);
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->take)
		writer_flush(writer);
	else
		end_thread(writer);
	batch_free(writer->handed_over);
	batch_free(writer->filling);
	free(writer);
}
