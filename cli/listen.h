/* The socket that the UI is served on. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct listen_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
};

/* "127.0.0.1:9974", "[::1]:9974", "localhost:9974", ":9974" for all addresses, or "9974" for loopback. */
int listen_address_parse(const char *text, struct listen_address *ret);
bool listen_address_is_loopback(const struct listen_address *address);
bool listen_address_is_wildcard(const struct listen_address *address);
/* "127.0.0.1:9974" or "[::1]:9974". */
char *listen_address_describe(const struct listen_address *address);

/* Returns the descriptor, or logs why there is none. */
int listen_open(const struct listen_address *address);

/* With the port that was really bound. */
struct listen_address listen_address_of(int fd);
/* Logs its URL. */
void listen_announce(int fd);
