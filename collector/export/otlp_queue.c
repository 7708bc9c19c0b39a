#include "collector/export/otlp_queue.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "storage/spool.h"

/* The rest waits on the disk. */
#define HELD_BYTES_MAX (1 << 20)

struct place {
	uint64_t spool_id;
	int64_t position;
};

struct otlp_queue {
	struct spool *spool;
	int place_fd;
	int64_t length_max;
	struct batch *held; /* NULL for none */
	size_t removed;     /* from its start */
	struct place place; /* after those. It is saved once they are all removed */
	int64_t stored;     /* from there on */
};

int otlp_place_new(void)
{
	int fd = memfd_create("phpapm-otlp", MFD_CLOEXEC);

	if (fd < 0)
		return log_failure(-errno, "cannot start the OTLP export (%s): allow memfd_create",
		                   strerror(errno));
	return fd;
}

static void save_place(int place_fd, struct place place)
{
	if (pwrite(place_fd, &place, sizeof(place), 0) != sizeof(place))
		log_warning("cannot note how far OTLP has got (%s): some requests may be sent twice",
		            strerror(errno));
}

void otlp_place_set_to_end(int place_fd, const char *db_path)
{
	struct spool *spool = NULL;
	struct spool_state state;

	if (spool_open(db_path, &spool) == 0 && spool_state(spool, &state) == 0)
		save_place(place_fd, (struct place){state.id, state.next_position});
	spool_free(spool);
}

int otlp_queue_open(const char *db_path, int place_fd, int64_t length_max, struct otlp_queue **ret)
{
	CLEANUP(freep) struct otlp_queue *queue = memory_new(sizeof(*queue));
	int error = spool_open(db_path, &queue->spool);

	if (error)
		return error;
	queue->place_fd = place_fd;
	queue->length_max = length_max;
	if (pread(place_fd, &queue->place, sizeof(queue->place), 0) != sizeof(queue->place))
		queue->place = (struct place){0};
	*ret = TAKE(queue);
	return 0;
}

void otlp_queue_free(struct otlp_queue *queue)
{
	if (!queue)
		return;
	batch_free(queue->held);
	spool_free(queue->spool);
	free(queue);
}

const char *otlp_queue_error(const struct otlp_queue *queue)
{
	return spool_error(queue->spool);
}

static int64_t held_count(const struct otlp_queue *queue)
{
	return queue->held ? (int64_t)(queue->held->request_count - queue->removed) : 0;
}

int64_t otlp_queue_length(const struct otlp_queue *queue)
{
	return held_count(queue) + queue->stored;
}

const struct request *otlp_queue_peek(const struct otlp_queue *queue, size_t index)
{
	return (int64_t)index < held_count(queue) ? queue->held->requests[queue->removed + index] : NULL;
}

void otlp_queue_remove(struct otlp_queue *queue, size_t count)
{
	queue->removed += count;
	if (!queue->held || held_count(queue))
		return;
	batch_free(TAKE(queue->held));
	queue->removed = 0;
	save_place(queue->place_fd, queue->place);
}

static int trim(struct otlp_queue *queue, int64_t *dropped)
{
	struct spool_state state;
	int64_t skipped;
	int error = spool_state(queue->spool, &state);

	if (error)
		return error;
	if (queue->place.spool_id != state.id)
		queue->place = (struct place){.spool_id = state.id};
	/* An earlier copy of the database may have been put back. */
	queue->place.position = MIN(queue->place.position, state.next_position);
	error = spool_trim_requests(queue->spool, &queue->place.position, queue->length_max, &skipped,
	                            &queue->stored);
	if (error)
		return error;

	int64_t excess = MAX(otlp_queue_length(queue) - queue->length_max, 0);
	otlp_queue_remove(queue, excess);
	*dropped += skipped + excess;
	return 0;
}

int otlp_queue_fill(struct otlp_queue *queue, size_t count_max, int64_t *dropped)
{
	int error = trim(queue, dropped);

	if (error || queue->held || !queue->stored)
		return error;

	/* Also after a failure, it has got as far as it says. */
	queue->held = batch_new();
	error = spool_requests(queue->spool, &queue->place.position, count_max, HELD_BYTES_MAX, queue->held);
	queue->stored = MAX(queue->stored - held_count(queue), 0);
	otlp_queue_remove(queue, 0);
	return error;
}
