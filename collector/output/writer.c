#include "collector/output/writer.h"

#include <pthread.h>
#include <string.h>

#include "collector/output/backlog.h"
#include "common/log.h"
#include "common/memory.h"

/* Of the batch and the backlog together. Later requests are only counted, as the loss `detail_dropped`. */
#define DETAIL_BYTES_MAX (8 << 20)
/* Past this the backlog is trimmed, far enough for that to be rare. */
#define BACKLOG_BYTES_MAX (10 << 20)
#define TRIMMED_BYTES (7 << 20)

struct writer {
	struct losses *losses;
	struct batch *filling;
	struct batch *backlog; /* or NULL */
	bool suspects_store;
	pthread_t thread;
	void (*take)(void *context, const struct batch *batch); /* if set, there is no store and no thread */
	void *context;

	/* The thread's while `busy` is set, and the caller's otherwise. */
	struct custodian *custodian;
	struct losses thread_losses;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct store_health health;
	bool busy;
	bool ending;
};

static void *write_batches(void *context)
{
	struct writer *writer = context;

	pthread_mutex_lock(&writer->lock);
	while (writer->busy || !writer->ending) {
		if (!writer->busy) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		pthread_mutex_unlock(&writer->lock);
		custodian_work(writer->custodian, &writer->thread_losses);
		pthread_mutex_lock(&writer->lock);
		writer->health = custodian_health(writer->custodian);
		writer->busy = false;
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

int writer_start(struct custodian *custodian, struct losses *losses, struct writer **ret)
{
	CLEANUP(freep) struct writer *writer = memory_new(sizeof(*writer));

	writer->custodian = custodian;
	writer->health = custodian_health(custodian);
	writer->losses = losses;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);

	int error = pthread_create(&writer->thread, NULL, write_batches, writer);
	if (error) {
		custodian_free(custodian);
		return log_failure(-error, "cannot start a thread (%s): raise the limit on processes",
		                   strerror(error));
	}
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
	pthread_mutex_init(&writer->lock, NULL);
	return writer;
}

struct batch *writer_batch(struct writer *writer)
{
	return writer->filling;
}

bool writer_takes_detail(const struct writer *writer)
{
	size_t backlog_bytes = writer->backlog ? batch_size_bytes(writer->backlog) : 0;

	return batch_size_bytes(writer->filling) + backlog_bytes < DETAIL_BYTES_MAX;
}

static void start_round(struct writer *writer)
{
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		writer->losses->counts[loss] += writer->thread_losses.counts[loss];
		writer->losses->stored[loss] += writer->thread_losses.stored[loss];
	}
	writer->thread_losses = (struct losses){0};
	if (writer->suspects_store)
		custodian_suspect(writer->custodian);
	writer->suspects_store = false;
	if (!custodian_is_behind(writer->custodian))
		custodian_give(writer->custodian, TAKE(writer->backlog));
	writer->busy = true;
	pthread_cond_broadcast(&writer->changed);
}

void writer_flush(struct writer *writer)
{
	if (writer->take) {
		writer->take(writer->context, writer->filling);
		batch_free(writer->filling);
		writer->filling = batch_new();
		return;
	}

	backlog_add(&writer->backlog, writer->filling);
	writer->filling = batch_new();

	pthread_mutex_lock(&writer->lock);
	if (!writer->busy)
		start_round(writer);
	pthread_mutex_unlock(&writer->lock);

	if (writer->backlog && batch_size_bytes(writer->backlog) > BACKLOG_BYTES_MAX)
		backlog_trim(&writer->backlog, TRIMMED_BYTES, writer->losses);
}

struct store_health writer_health(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);

	struct store_health health = writer->health;

	pthread_mutex_unlock(&writer->lock);
	return health;
}

void writer_suspect_store(struct writer *writer)
{
	writer->suspects_store = true;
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

	int64_t unstored =
		custodian_request_count(writer->custodian) + backlog_request_count(writer->backlog);
	if (unstored)
		log_warning("%lld requests are lost, since the database could not be written before the end",
		            (long long)unstored);
	custodian_free(writer->custodian);
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->take)
		writer_flush(writer);
	else
		end_thread(writer);
	batch_free(writer->backlog);
	batch_free(writer->filling);
	free(writer);
}
