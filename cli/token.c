#include "cli/token.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/secret_file.h"
#include "common/log.h"
#include "common/memory.h"

#define TOKEN_BYTES_MAX 512

static int extract(const char *source, const char *text, const char *remedy, char **ret)
{
	const char *start = without_byte_order_mark(text);
	const char *end = text + strlen(text);

	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return log_failure(-EINVAL, "%s is empty: %s", source, remedy);
	for (const char *at = start; at < end; at++) {
		if (!isgraph((unsigned char)*at))
			return log_failure(-EINVAL, "%s holds more than a token, or is not ASCII: %s", source,
			                   remedy);
	}
	*ret = memory_printf("%.*s", (int)(end - start), start);
	return 0;
}

int token_read_for(const char *flag, const char *path, char **ret)
{
	CLEANUP(freep)
	char *remedy =
		memory_printf("give %s a file with one word of ASCII, as from 'openssl rand -hex 24'", flag);
	CLEANUP(freep) char *text = NULL;
	int error = secret_file_read(path, TOKEN_BYTES_MAX, remedy, &text);

	return error ? error : extract(path, text, remedy, ret);
}

int token_read(const char *path, char **ret)
{
	return token_read_for("--token-file", path, ret);
}

int token_from_variable(const char *name, const char *value, char **ret)
{
	return extract(name, value, "set it to the one word in the server's --token-file", ret);
}
