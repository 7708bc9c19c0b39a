/* The store's readers. Their number bounds the CPU and the memory that answers can take at one time. */
#pragma once

#include "storage/clickhouse/clickhouse.h"

struct reader_pool;

/* Opens them all now, while the process still has the right to. A failure is logged. */
int reader_pool_open(const char *db_path, struct reader_pool **ret);
int reader_pool_open_fleet(const struct clickhouse_config *config, struct reader_pool **ret);
void reader_pool_free(struct reader_pool *pool);

/* NULL if none comes free before the deadline, which is on clock_monotonic_ns(). */
struct reader *reader_pool_take(struct reader_pool *pool, int64_t deadline_ns);
/* Accepts NULL. */
void reader_pool_return(struct reader_pool *pool, struct reader *reader);
