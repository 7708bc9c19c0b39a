/*
 * A SQLite connection that keeps its statements prepared.
 *
 * Its first failure sticks: later statements do nothing and yield no rows, until database_end() rolls back
 * and reports it. Code inside a transaction therefore checks nothing itself.
 */
#pragma once

#include <sqlite3.h>

#include "common/memory.h"
#include "storage/codec.h"

struct database {
	sqlite3 *handle;
	int failure; /* SQLite's primary code */
	char message[160];
	struct prepared *prepared;
	size_t prepared_count;
};

/* `options` is the query of a SQLite URI. Close it even if this fails. */
void database_open(struct database *database, const char *path, int flags, const char *options);
/* Suits CLEANUP(). */
void database_close(struct database *database);

/* Forgets the last failure, and starts a transaction. */
void database_begin(struct database *database, bool writing);
/* Commits or rolls back. 0, -ENOSPC, -EBUSY, -ETIMEDOUT, -EUCLEAN or -EIO, with the words in `message`. */
int database_end(struct database *database);
/* The same result, outside a transaction. */
int database_error(const struct database *database);

/* Records the result of a direct call to SQLite. */
void database_check(struct database *database, int code);
/* For content that SQLite finds sound and we do not. */
void database_mark_damaged(struct database *database);

struct parameter {
	int type;
	int64_t number; /* or the length of `bytes` */
	const void *bytes;
};

#define NUMBER(value) ((struct parameter){SQLITE_INTEGER, (value), NULL})
#define STRING(chars) ((struct parameter){SQLITE_TEXT, -1, (chars)})
#define BYTES(encoder) ((struct parameter){SQLITE_BLOB, (encoder)->length, (encoder)->bytes})

/* `sql` must be static: its address finds the prepared statement. The parameters must outlive the rows. */
sqlite3_stmt *database_query(struct database *database, const char *sql, const struct parameter *parameters);
/* Moves to the next row, if there is one. */
bool database_next(struct database *database, sqlite3_stmt *statement);
/* The first column of the first row, or `otherwise` if that is missing or NULL. */
int64_t database_number(struct database *database, sqlite3_stmt *statement, int64_t otherwise);
/* Runs it to its end. Returns how many rows it changed. */
int64_t database_run(struct database *database, sqlite3_stmt *statement);
/* Statements that are not worth keeping prepared. */
void database_script(struct database *database, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define QUERY(database, sql, ...) \
	database_query(database, sql, (struct parameter[]){{0}, ##__VA_ARGS__, {0}} + 1)
#define QUERY_NUMBER(database, otherwise, ...) \
	database_number(database, QUERY(database, __VA_ARGS__), otherwise)
#define EXECUTE(database, ...) database_run(database, QUERY(database, __VA_ARGS__))

/* Valid until the statement moves on. */
struct decoder database_column_decoder(sqlite3_stmt *statement, int column);
/* Marks the database as damaged unless the decoder has read exactly all of its bytes. */
void database_check_decoder(struct database *database, const struct decoder *decoder);
