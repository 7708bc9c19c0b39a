#pragma once

#include <jansson.h>

/* NULL unless it is a plain file of JSON, of at most that size. */
json_t *json_file_read(const char *path, size_t size_max);
