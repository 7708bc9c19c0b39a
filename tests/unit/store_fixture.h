/*
 * A store in a scratch folder, and data to put into it.
 *
 * If TEST_CLICKHOUSE has a server's URL, the store is shipped into a new database there before each read, and
 * the reader is that database's.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/clickhouse.h"
#include "storage/store.h"

#define MINUTE_US (60 * US_PER_S)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
#define MIB (INT64_C(1) << 20)
/* A midnight. */
#define EPOCH_US (20000 * DAY_US)

struct fixture {
	char *folder;
	char *path;
	struct store_limits limits;
	struct store *store;
	struct reader *reader;
	struct batch *batch; /* the one being filled */
	uint64_t last_request_id;

	char *fleet_url; /* or NULL */
	const char *node;
	struct shipper *shipper;
};

/* A further one, beside the test's own. */
struct fixture *fixture_new(void);
void fixture_free(struct fixture *fixture);

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

/* Each opens at its first use. In one process, the writer must come first. */
struct store *fixture_store(struct fixture *fixture);
struct reader *fixture_reader(struct fixture *fixture);
struct shipper *fixture_shipper(struct fixture *fixture);
void fixture_close(struct fixture *fixture);

/* Until ClickHouse has all. */
void fixture_ship(struct fixture *fixture);

/* Write the batch under the next number, and start another. */
int fixture_try_write(struct fixture *fixture);
void fixture_write(struct fixture *fixture);
void fixture_maintain(struct fixture *fixture, int64_t now_unix_us, int times);
void fixture_finish_maintenance(struct fixture *fixture, int64_t now_unix_us);

/* These are borrowed, and last until the test ends. */
struct text *fixture_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct series *fixture_series(const char *service, const char *version, const char *endpoint);
/* Stacks of different variants differ in their innermost function. */
struct stack *fixture_stack(int variant, uint32_t depth);

struct request *fixture_request(struct fixture *fixture, struct series *series, int64_t end_unix_us,
                                int64_t duration_us);
void fixture_add_span(struct request *request, struct text *statement, struct stack *stack);
/* Each counts the request in the batch and takes it over. */
void fixture_count(struct fixture *fixture, struct request *request);
void fixture_keep(struct fixture *fixture, struct request *request);

/* All requests in the rollups, or a negative errno. */
int64_t fixture_request_count(struct reader *reader);
/* Of the database and its companion files. */
int64_t fixture_disk_bytes(const struct fixture *fixture);
/* Runs SQL on a connection of its own, and returns the last number that it yields. */
int64_t fixture_sql(const char *path, const char *sql);

/* Standard error between the two calls. Free the result. */
void fixture_capture_log(void);
char *fixture_take_log(void);
size_t fixture_line_count(const char *text);

void fixture_check_read(const struct fixture *fixture, int error);

/* Declares `name`, and reads it with the reader of `fixture`. */
#define READ(type, name, function, ...) \
	CLEANUP(result_freep) struct type *(name) = NULL; \
	fixture_check_read(fixture, function(fixture_reader(fixture), __VA_ARGS__, &(name)))
