#include "ui/api/reader_pool.h"

#include <pthread.h>

#include "common/clock.h"
#include "common/memory.h"

/* One slow read leaves the pages working. Each has its own page cache. Further requests wait their turn. */
#define LOCAL_READERS 2
/* These only wait while the engine works. */
#define FLEET_READERS 6

struct reader_pool {
	pthread_mutex_t lock;
	pthread_cond_t returned;
	struct reader *idle[FLEET_READERS];
	size_t idle_count;
};

/* Of a fleet's store if there is one, else of the file. */
static int open_pool(const struct clickhouse_config *fleet, const char *db_path, struct reader_pool **ret)
{
	struct reader_pool *pool = memory_new(sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->returned, NULL);
	for (; pool->idle_count < (fleet ? FLEET_READERS : LOCAL_READERS); pool->idle_count++) {
		struct reader **reader = &pool->idle[pool->idle_count];
		int error = fleet ? clickhouse_reader_open(fleet, reader) : reader_open(db_path, reader);

		if (error) {
			reader_pool_free(pool);
			return error;
		}
	}
	*ret = pool;
	return 0;
}

int reader_pool_open(const char *db_path, struct reader_pool **ret)
{
	return open_pool(NULL, db_path, ret);
}

int reader_pool_open_fleet(const struct clickhouse_config *config, struct reader_pool **ret)
{
	return open_pool(config, NULL, ret);
}

void reader_pool_free(struct reader_pool *pool)
{
	if (!pool)
		return;
	for (size_t i = 0; i < pool->idle_count; i++)
		reader_free(pool->idle[i]);
	pthread_cond_destroy(&pool->returned);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

struct reader *reader_pool_take(struct reader_pool *pool, int64_t deadline_ns)
{
	struct timespec deadline = clock_timespec(deadline_ns);
	struct reader *reader = NULL;
	int error = 0;

	pthread_mutex_lock(&pool->lock);
	while (!pool->idle_count && !error)
		error = pthread_cond_clockwait(&pool->returned, &pool->lock, CLOCK_MONOTONIC, &deadline);
	if (pool->idle_count)
		reader = pool->idle[--pool->idle_count];
	pthread_mutex_unlock(&pool->lock);
	return reader;
}

void reader_pool_return(struct reader_pool *pool, struct reader *reader)
{
	if (!reader)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->idle[pool->idle_count++] = reader;
	pthread_cond_signal(&pool->returned);
	pthread_mutex_unlock(&pool->lock);
}
