#pragma once

/* Reads the token, without the white space and byte order mark that editors add. Logs a failure. */
int token_read(const char *path, char **ret);
/* The same for the file of a flag other than --token-file. */
int token_read_for(const char *flag, const char *path, char **ret);
/* The same, from the value of the environment variable of that name. */
int token_from_variable(const char *name, const char *value, char **ret);
