/* The URLs of servers, taken apart without libcurl, which the collector must not map. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct http_url {
	char host[256];   /* an IPv6 address has no brackets */
	const char *path; /* all that follows the port, in the parsed text; may be empty */
};

/* False unless it is http or https, with a host, without a user, and all printable ASCII. */
bool http_url_parse(const char *text, struct http_url *ret);

/* False for what cannot be parsed. */
bool http_url_is_loopback(const char *text);
