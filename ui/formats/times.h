/* Points in time, as the API reads and writes them. */
#pragma once

#include <stdint.h>

#define TIME_TEXT_SIZE sizeof("2026-01-31T23:59:59.999999Z")

/* Unix seconds, RFC 3339, "now", or a time before now such as "-15m". Returns 0 or -EINVAL. */
int time_parse(const char *text, int64_t now_unix_us, int64_t *ret_unix_us);

/* RFC 3339 in UTC. Whole seconds have no fraction. */
void time_format(int64_t unix_us, char out[static TIME_TEXT_SIZE]);
