/* The small files that flags and variables name. No message quotes their contents. */
#pragma once

#include <stddef.h>

/* Some editors add one. */
const char *without_byte_order_mark(const char *text);

/*
 * Gives the text without that mark. A failure is logged, and ends in `remedy`.
 * The HTTP process reads the file again, so a pipe will not do.
 */
int secret_file_read(const char *path, size_t bytes_max, const char *remedy, char **ret);

/* One line, "user:password". The password is all after the first colon, spaces too. */
int secret_file_read_credentials(const char *path, const char *source, char **ret);

/* `kind` is how a block's label must end: "CERTIFICATE" or "PRIVATE KEY". `source` names the setting. */
int secret_file_read_pem(const char *path, const char *kind, const char *source, char **ret);
