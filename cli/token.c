#include "cli/token.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "collector/discover/procfs.h"
#include "common/log.h"
#include "common/memory.h"

#define TOKEN_BYTES_MAX 512
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REMEDY "give --token-file a file with one word of ASCII, as from 'openssl rand -hex 24'"

static int extract(const char *source, const char *text, size_t length, const char *remedy, char **ret)
{
	const char *start = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
	const char *end = text + length;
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

int token_read(const char *path, char **ret)
{
	char text[TOKEN_BYTES_MAX + 2];
	struct file_identity identity;

	/* The HTTP process reads it again, so a pipe will not do. */
	int error = file_identity_of(path, &identity);
	ssize_t length = error ? error : read_small_file(path, text, sizeof(text));
	if (error == -EINVAL)
		return log_failure(error, "%s is not a plain file: " REMEDY, path);
	if (length < 0)
		return log_failure((int)length, "cannot read %s (%s): " REMEDY, path, strerror((int)-length));
	if (length > TOKEN_BYTES_MAX)
		return log_failure(-EINVAL, "%s is too long for a token: " REMEDY, path);

	return extract(path, text, length, REMEDY, ret);
}

int token_from_variable(const char *name, const char *value, char **ret)
{
	return extract(name, value, strlen(value), "set it to the one word in the server's --token-file",
	               ret);
}
