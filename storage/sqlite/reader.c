/* A reader's connection, and the transaction around each read. */
#include <errno.h>

#include "common/clock.h"
#include "common/log.h"
#include "storage/sqlite/files.h"
#include "storage/sqlite/read.h"
#include "storage/sqlite/schema.h"

/* Scans pass over their pages once, so a larger cache would gain little. */
#define CACHE_KIB 512
/* SQLite's instructions between two looks at the clock: some tens of rows. */
#define DEADLINE_INTERVAL 500

struct sqlite_reader {
	struct reader reader;
	char *path;
	struct database database;
	bool follows_writer;
	struct read *read; /* the one in progress */
};

static void sql_wanted(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct sqlite_reader *reader = sqlite3_user_data(context);

	(void)count;
	sqlite3_result_int(context, read_wants_series(reader->read, sqlite3_value_int64(arguments[0])));
}

static int is_overdue(void *context)
{
	const struct read *read = ((struct sqlite_reader *)context)->read;

	return read && read->filter.deadline_ns && clock_monotonic_ns() >= read->filter.deadline_ns;
}

static void configure(struct sqlite_reader *reader, struct database *database)
{
	database_script(database, "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -%d", CACHE_KIB);
	if (database->failure)
		return;
	sqlite3_progress_handler(database->handle, DEADLINE_INTERVAL, is_overdue, reader);
	database_check(database,
	               sqlite3_create_function(database->handle, "wanted", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
	                                       reader, sql_wanted, NULL, NULL));
}

/* A database without companion files is read as a still copy. That stops being true when a writer comes. */
static void follow_new_writer(struct sqlite_reader *reader)
{
	struct database database;

	if (reader->follows_writer || !files_are_shared(reader->path))
		return;
	/* Closing a descriptor of the file later would drop the new connection's locks. */
	database_close(&reader->database);
	files_open_for_reading(&database, reader->path);
	configure(reader, &database);
	reader->database = database;
	reader->follows_writer = !database.failure;
}

void read_begin(struct read *read, struct reader *reader, const struct filter *filter, void *result)
{
	struct sqlite_reader *self = (struct sqlite_reader *)reader;

	follow_new_writer(self);
	*read = (struct read){
		.reader = reader, .database = &self->database, .filter = *filter, .result = result};
	files_begin_reading(read->database);
	self->read = read;
	if (is_overdue(self))
		database_check(read->database, SQLITE_INTERRUPT);
}

int read_end(struct read *read)
{
	((struct sqlite_reader *)read->reader)->read = NULL;
	read_free_loaded(read->passing);
	if (read->result)
		result_own(read->result, read->loaded, read_free_loaded);
	else
		read_free_loaded(read->loaded);

	int error = database_end(read->database);

	if (error == -ETIMEDOUT)
		return reader_fail(read->reader, error, "the read took too long; ask for a shorter range");
	return error < 0 ? reader_fail(read->reader, error, read->database->message) : 0;
}

/* Through the open descriptor: the process may no longer see the folder. */
static int64_t file_size(struct database *database, int which)
{
	sqlite3_file *file = NULL;
	sqlite3_int64 size = 0;

	if (database->failure)
		return 0;
	sqlite3_file_control(database->handle, NULL, which, &file);
	if (file && file->pMethods)
		database_check(database, file->pMethods->xFileSize(file, &size));
	return size;
}

/* The row has the start of some data and its end, or NULL. */
static void widen_usage(struct database *database, sqlite3_stmt *row, struct store_usage *usage)
{
	if (!database_next(database, row) || sqlite3_column_type(row, 0) == SQLITE_NULL)
		return;

	int64_t oldest_s = sqlite3_column_int64(row, 0);
	int64_t newest_s = sqlite3_column_int64(row, 1);

	if (usage->newest_unix_s == 0 || oldest_s < usage->oldest_unix_s)
		usage->oldest_unix_s = oldest_s;
	if (newest_s > usage->newest_unix_s)
		usage->newest_unix_s = newest_s;
}

static sqlite3_stmt *query_minutes(struct database *database, enum rollup_kind kind, int64_t length_s)
{
	return QUERY(database,
	             "SELECT (SELECT min(start_s) FROM rollups WHERE kind = ?1 AND length_s = ?2),"
	             " (SELECT max(start_s) + ?3 FROM rollups WHERE kind = ?1 AND length_s = ?2)",
	             NUMBER(kind), NUMBER(length_s), NUMBER(MINUTE_S));
}

static int read_usage(struct reader *reader, int64_t deadline_ns, struct store_usage *ret)
{
	struct read read;

	read_begin(&read, reader, &(struct filter){.deadline_ns = deadline_ns}, NULL);
	ret->size_bytes = file_size(read.database, SQLITE_FCNTL_FILE_POINTER) +
	                  file_size(read.database, SQLITE_FCNTL_JOURNAL_POINTER);
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++) {
		widen_usage(read.database, query_minutes(read.database, kind, JOURNAL_LENGTH_S), ret);
		widen_usage(read.database, query_minutes(read.database, kind, MINUTE_S), ret);
	}
	widen_usage(read.database,
	            QUERY(read.database,
	                  "SELECT min(start_s), max(start_s + length_s) FROM sums WHERE state = ?",
	                  NUMBER(SUM_ALONE)),
	            ret);
	ret->oldest_request_unix_s =
		QUERY_NUMBER(read.database, 0, "SELECT min(end_us) FROM requests") / US_PER_S;
	return read_end(&read);
}

static void free_reader(struct reader *reader)
{
	struct sqlite_reader *self = (struct sqlite_reader *)reader;

	database_close(&self->database);
	free(self->path);
	free(self);
}

static const struct reader_operations operations = {
	.free = free_reader,
	.endpoints = read_endpoints,
	.queries = read_queries,
	.requests = read_requests,
	.request = read_request,
	.profile = read_profile,
	.timeseries = read_timeseries,
	.pools = read_pools,
	.failures = read_failures,
	.findings = read_findings,
	.losses = read_losses,
	.services = read_services,
	.usage = read_usage,
};

static int connect_reader(struct sqlite_reader *reader)
{
	reader->follows_writer = files_are_shared(reader->path);

	int version = files_inspect(&reader->database, reader->path);

	if (version < 0)
		return version;
	if (version < SCHEMA_READABLE_SINCE)
		return log_failure(
			-EINVAL, "%s is %s; start `phpapm run` on it once, or choose another file with --db",
			reader->path, version ? "from an older phpapm" : "empty");
	configure(reader, &reader->database);
	if (reader->database.failure)
		return log_failure(-EIO, "cannot read the database %s: %s; choose another file with --db",
		                   reader->path, reader->database.message);
	return 0;
}

int reader_open(const char *path, struct reader **ret)
{
	struct sqlite_reader *reader = memory_new(sizeof(*reader));

	reader->reader.operations = &operations;
	reader->path = memory_copy_string(path);

	int error = connect_reader(reader);

	if (error < 0) {
		free_reader(&reader->reader);
		return error;
	}
	*ret = &reader->reader;
	return 0;
}
