#include "common/http_url.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "common/units.h"

#define ADDRESS_CHARACTERS "0123456789abcdefABCDEF:."
#define NAME_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_"

static const char *after_scheme(const char *text)
{
	if (strncasecmp(text, "http://", strlen("http://")) == 0)
		return text + strlen("http://");
	return strncasecmp(text, "https://", strlen("https://")) == 0 ? text + strlen("https://") : NULL;
}

static bool is_printable(const char *text)
{
	while (isgraph((unsigned char)*text))
		text++;
	return !*text;
}

bool http_url_parse(const char *text, struct http_url *ret)
{
	const char *start = after_scheme(text);

	if (!start || !is_printable(text))
		return false;
	ret->path = start + strcspn(start, "/?#");

	CLEANUP(freep) char *authority = memory_printf("%.*s", (int)(ret->path - start), start);
	bool has_brackets = authority[0] == '[';
	const char *host = authority + has_brackets;
	size_t length = strspn(host, has_brackets ? ADDRESS_CHARACTERS : NAME_CHARACTERS);
	if (!length || length >= sizeof(ret->host) || (has_brackets && host[length] != ']'))
		return false;
	snprintf(ret->host, sizeof(ret->host), "%.*s", (int)length, host);

	const char *rest = host + length + has_brackets;
	int64_t port;
	return !*rest || (*rest == ':' && units_parse_integer(rest + 1, 1, UINT16_MAX, &port) == 0);
}

bool http_url_is_loopback(const char *text)
{
	struct http_url url;
	struct in_addr v4;
	struct in6_addr v6;

	if (!http_url_parse(text, &url))
		return false;
	if (inet_pton(AF_INET, url.host, &v4) == 1)
		return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	if (inet_pton(AF_INET6, url.host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6);
	return strcasecmp(url.host, "localhost") == 0;
}
