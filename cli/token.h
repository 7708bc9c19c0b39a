#pragma once

/* Reads the token, without the white space and byte order mark that editors add. Logs a failure. */
int token_read(const char *path, char **ret);
