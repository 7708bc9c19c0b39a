#include "cli/listen.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"

#define BACKLOG 128

int listen_address_parse(const char *text, struct listen_address *ret)
{
	const char *colon = strrchr(text, ':');
	CLEANUP(freep)
	char *host =
		colon ? memory_printf("%.*s", (int)(colon - text), text) : memory_copy_string("localhost");
	size_t length = strlen(host);
	int64_t port;

	*ret = (struct listen_address){0};
	if (units_parse_integer(colon ? colon + 1 : text, 0, UINT16_MAX, &port) < 0)
		return -EINVAL;
	if (host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		ret->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
		return inet_pton(AF_INET6, host + 1, &ret->v6.sin6_addr) == 1 ? 0 : -EINVAL;
	}

	const char *numeric = !length ? "0.0.0.0" : strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host;
	ret->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
	return inet_pton(AF_INET, numeric, &ret->v4.sin_addr) == 1 ? 0 : -EINVAL;
}

bool listen_address_is_loopback(const struct listen_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool listen_address_is_wildcard(const struct listen_address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
	return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

char *listen_address_describe(const struct listen_address *address)
{
	char name[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET6)
		return memory_printf("[%s]:%u",
		                     inet_ntop(AF_INET6, &address->v6.sin6_addr, name, sizeof(name)),
		                     ntohs(address->v6.sin6_port));
	return memory_printf("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, name, sizeof(name)),
	                     ntohs(address->v4.sin_port));
}

int listen_open(const struct listen_address *address)
{
	CLEANUP(freep) char *name = listen_address_describe(address);
	CLEANUP(closep) int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, &address->any, sizeof(*address)) == 0 && listen(fd, BACKLOG) == 0)
		return take_fd(&fd);
	if (errno == EADDRINUSE)
		return log_failure(
			-errno, "%s is in use: stop what listens there, or choose another port with --listen",
			name);
	return log_failure(-errno, "cannot listen on %s (%s): choose another address or port with --listen",
	                   name, strerror(errno));
}

struct listen_address listen_address_of(int fd)
{
	struct listen_address address = {0};

	getsockname(fd, &address.any, &(socklen_t){sizeof(address)});
	return address;
}

void listen_announce(int fd)
{
	struct listen_address address = listen_address_of(fd);
	CLEANUP(freep) char *name = listen_address_describe(&address);

	log_info("serving on http://%s/", name);
}
