#include "storage/clickhouse/sql.h"

#include <stdarg.h>

#include "common/memory.h"

void sql_clear(struct sql *sql)
{
	encoder_clear(&sql->text);
}

void sql_add(struct sql *sql, const char *format, ...)
{
	CLEANUP(freep) char *chars = NULL;
	va_list arguments;

	va_start(arguments, format);

	int length = vasprintf(&chars, format, arguments);

	va_end(arguments);
	if (length < 0)
		abort(); /* out of memory: see common/memory.h */
	/* The NUL stays behind the end. */
	encode_bytes(&sql->text, chars, length + 1);
	sql->text.length--;
}

void sql_add_ids(struct sql *sql, const uint64_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sql_add(sql, "%c%" PRIu64, i ? ',' : '(', ids[i]);
	sql_add(sql, ")");
}

const char *sql_chars(const struct sql *sql)
{
	return sql->text.bytes ? (const char *)sql->text.bytes : "";
}
