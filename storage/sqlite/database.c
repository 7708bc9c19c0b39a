#include "storage/sqlite/database.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "storage/sqlite/vfs.h"

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

static void fail(struct database *database, int code, const char *message)
{
	if (database->failure)
		return;
	database->failure = code;
	snprintf(database->message, sizeof(database->message), "%s", message);
}

static bool is_out_of_space(const struct database *database)
{
	int cause = sqlite3_system_errno(database->handle);

	return cause == ENOSPC || cause == EDQUOT;
}

void database_check(struct database *database, int code)
{
	int primary = code & 0xff;

	if (primary == SQLITE_OK || primary == SQLITE_ROW || primary == SQLITE_DONE)
		return;
	/* SQLite knows a full disk only when a plain write fails, and a used-up quota never. */
	if ((primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN) && is_out_of_space(database))
		primary = code = SQLITE_FULL;
	fail(database, primary,
	     primary == SQLITE_ERROR ? sqlite3_errmsg(database->handle) : sqlite3_errstr(code));
}

void database_mark_damaged(struct database *database)
{
	fail(database, SQLITE_CORRUPT, "the stored data is damaged");
}

void database_check_decoder(struct database *database, const struct decoder *decoder)
{
	if (decoder->failed || decoder->left > 0)
		database_mark_damaged(database);
}

int database_error(const struct database *database)
{
	switch (database->failure) {
	case SQLITE_OK:
		return 0;
	case SQLITE_FULL:
		return -ENOSPC;
	case SQLITE_BUSY:
	case SQLITE_PROTOCOL:
		return -EBUSY;
	case SQLITE_INTERRUPT:
		return -ETIMEDOUT;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return -EUCLEAN;
	default:
		return -EIO;
	}
}

void database_open(struct database *database, const char *path, int flags, const char *options)
{
	/* With the "./", no file's name has a meaning of its own to SQLite, as ":memory:" has. */
	CLEANUP(encoder_clear) struct encoder uri = {0};
	const char *prefix = path[0] == '/' ? "file://" : "file:./";

	encode_bytes(&uri, prefix, strlen(prefix));
	for (const char *next = path; *next; next++) {
		char escape[4];

		snprintf(escape, sizeof(escape), "%%%02x", (unsigned char)*next);
		if (isalnum((unsigned char)*next) || *next == '/')
			encode_bytes(&uri, next, 1);
		else
			encode_bytes(&uri, escape, strlen(escape));
	}
	encode_bytes(&uri, "?", 1);
	encode_bytes(&uri, options, strlen(options) + 1);

	vfs_register();
	*database = (struct database){0};
	database_check(database, sqlite3_open_v2((const char *)uri.bytes, &database->handle,
	                                         flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, VFS_LOCKING));
}

void database_close(struct database *database)
{
	for (size_t i = 0; i < database->prepared_count; i++)
		sqlite3_finalize(database->prepared[i].statement);
	free(database->prepared);
	sqlite3_close(database->handle);
	*database = (struct database){0};
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	for (size_t i = 0; i < database->prepared_count; i++) {
		if (database->prepared[i].sql == sql)
			return database->prepared[i].statement;
	}
	database_check(database, sqlite3_prepare_v3(database->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
	                                            &statement, NULL));
	if (statement)
		*ARRAY_APPEND(database->prepared, database->prepared_count) =
			(struct prepared){sql, statement};
	return statement;
}

static int bind(sqlite3_stmt *statement, int position, const struct parameter *parameter)
{
	if (parameter->type == SQLITE_INTEGER)
		return sqlite3_bind_int64(statement, position, parameter->number);
	if (parameter->type == SQLITE_TEXT)
		return sqlite3_bind_text(statement, position, parameter->bytes, -1, SQLITE_STATIC);
	/* SQLite would take the missing address of no bytes for NULL. */
	return sqlite3_bind_blob64(statement, position, parameter->bytes ? parameter->bytes : "",
	                           parameter->number, SQLITE_STATIC);
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const struct parameter *parameters)
{
	sqlite3_stmt *statement = database->failure ? NULL : prepare(database, sql);

	if (!statement)
		return NULL;
	sqlite3_reset(statement);
	for (int i = 0; parameters[i].type; i++)
		database_check(database, bind(statement, i + 1, &parameters[i]));
	return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement)
{
	if (database->failure)
		return false;

	int code = sqlite3_step(statement);

	database_check(database, code);
	return code == SQLITE_ROW;
}

int64_t database_number(struct database *database, sqlite3_stmt *statement, int64_t otherwise)
{
	int64_t number = otherwise;

	if (database_next(database, statement) && sqlite3_column_type(statement, 0) != SQLITE_NULL)
		number = sqlite3_column_int64(statement, 0);
	sqlite3_reset(statement);
	return number;
}

int64_t database_run(struct database *database, sqlite3_stmt *statement)
{
	while (database_next(database, statement))
		continue;
	return database->failure ? 0 : sqlite3_changes(database->handle);
}

void database_script(struct database *database, const char *format, ...)
{
	va_list arguments;

	if (database->failure)
		return;
	va_start(arguments, format);
	char *sql = sqlite3_vmprintf(format, arguments);
	va_end(arguments);

	database_check(database, sql ? sqlite3_exec(database->handle, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
	sqlite3_free(sql);
}

void database_begin(struct database *database, bool writing)
{
	database->failure = SQLITE_OK;
	EXECUTE(database, writing ? "BEGIN IMMEDIATE" : "BEGIN");
}

int database_end(struct database *database)
{
	/* A statement that was left on a row would keep its snapshot, and the WAL from being reused. */
	for (size_t i = 0; i < database->prepared_count; i++)
		sqlite3_reset(database->prepared[i].statement);
	EXECUTE(database, "COMMIT");
	if (database->handle && !sqlite3_get_autocommit(database->handle))
		sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
	return database_error(database);
}

struct decoder database_column_decoder(sqlite3_stmt *statement, int column)
{
	const uint8_t *bytes = sqlite3_column_blob(statement, column);

	return (struct decoder){.next = bytes, .left = sqlite3_column_bytes(statement, column)};
}
