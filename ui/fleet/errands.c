#include "ui/fleet/errands.h"

#include <pthread.h>

#include "common/memory.h"

/* A further one takes the place of the oldest. */
#define ERRANDS_MAX 256

struct errands {
	pthread_mutex_t lock;
	struct errand ring[ERRANDS_MAX];
	size_t added;
};

struct errands *errands_new(void)
{
	struct errands *errands = memory_new(sizeof(*errands));

	pthread_mutex_init(&errands->lock, NULL);
	return errands;
}

void errand_clear(struct errand *errand)
{
	json_decref(TAKE(errand->nodes));
}

void errands_free(struct errands *errands)
{
	if (!errands)
		return;
	for (size_t i = 0; i < ERRANDS_MAX; i++)
		errand_clear(&errands->ring[i]);
	pthread_mutex_destroy(&errands->lock);
	free(errands);
}

static struct errand *place_of(struct errands *errands, uint64_t id)
{
	for (struct errand *errand = errands->ring; id && errand < errands->ring + ERRANDS_MAX; errand++) {
		if (errand->id == id || errand->request_id == id)
			return errand;
	}
	return NULL;
}

static void copy(struct errand *to, const struct errand *from)
{
	errand_clear(to);
	*to = *from;
	to->nodes = json_deep_copy(from->nodes);
}

void errands_put(struct errands *errands, const struct errand *errand)
{
	pthread_mutex_lock(&errands->lock);

	struct errand *place = place_of(errands, errand->id);

	if (!place)
		copy(&errands->ring[errands->added++ % ERRANDS_MAX], errand);
	else if (!place->request_id)
		copy(place, errand);
	pthread_mutex_unlock(&errands->lock);
}

bool errands_find(struct errands *errands, uint64_t id, struct errand *ret)
{
	pthread_mutex_lock(&errands->lock);

	const struct errand *place = place_of(errands, id);

	if (place)
		copy(ret, place);
	pthread_mutex_unlock(&errands->lock);
	return place != NULL;
}
