#include "storage/clickhouse/address.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "storage/clickhouse/clickhouse.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define GIVE_HTTP "give the address of ClickHouse's HTTP interface, such as http://clickhouse:8123"
#define MOVE_CREDENTIALS \
	"every user could read a password there; put user:password into --clickhouse-credentials-file"

void address_clear(struct address *address)
{
	free(address->server);
	free(address->database);
	free(address->cluster);
	free(address->settings);
	*address = (struct address){0};
}

/* What follows the prefix, or NULL. */
static char *after(char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *take_parameters(char *parameters, struct address *address)
{
	for (char *one; (one = strsep(&parameters, "&"));) {
		const char *database = after(one, "database=");
		const char *cluster = after(one, "cluster=");

		if (after(one, "password=") || after(one, "user="))
			return MOVE_CREDENTIALS;
		if (after(one, "query=") || after(one, "query_id="))
			return GIVE_HTTP;
		if (after(one, "async_insert=") || after(one, "replace_running_query=") ||
		    after(one, "insert_distributed_sync=") || after(one, "insert_deduplicate="))
			return "leave the settings of how inserts run to phpapm, whose exact counts rest on "
			       "them";
		if (database) {
			free(address->database);
			address->database = memory_copy_string(database);
		} else if (cluster) {
			if (!cluster[0] || cluster[strspn(cluster, NAME_CHARACTERS "-")])
				return "name the cluster with letters, digits, hyphens and underscores";
			free(address->cluster);
			address->cluster = memory_copy_string(cluster);
		} else if (one[0]) {
			CLEANUP(freep) char *earlier = address->settings;

			address->settings = memory_printf("%s&%s", earlier, one);
		}
	}
	return NULL;
}

static const char *host_problem(const char *host)
{
	const char *closing = host[0] == '[' ? strchr(host, ']') : host;
	const char *port = closing ? strchr(closing, ':') : NULL;
	char *end = NULL;

	if (!host[0] || !closing || port == host)
		return GIVE_HTTP;
	if (!port)
		return NULL;

	long number = strtol(port + 1, &end, 10);

	return isdigit((unsigned char)port[1]) && !*end && number >= 1 && number <= 65535 ? NULL : GIVE_HTTP;
}

const char *address_parse(const char *url, struct address *ret)
{
	CLEANUP(freep) char *copy = memory_copy_string(url);
	char *secure = after(copy, "https://");
	char *rest = secure ? secure : after(copy, "http://");
	/* Without a scheme it is the bare server, which has a port of its own. */
	bool is_bare = !rest;

	*ret = (struct address){.settings = memory_copy_string("")};
	rest = is_bare ? copy : rest;
	if (strchr(rest, '@'))
		return MOVE_CREDENTIALS;
	for (const char *at = rest; *at; at++) {
		if (!isgraph((unsigned char)*at) || *at == '#' || strncmp(at, "://", 3) == 0)
			return GIVE_HTTP;
	}

	char *path = strsep(&rest, "?");
	char *host = strsep(&path, "/");
	const char *problem = take_parameters(rest, ret);

	if (problem || (problem = host_problem(host)))
		return problem;
	/* The path is the database, unless a parameter names that. */
	if (!ret->database) {
		const char *name = strsep(&path, "/");

		if (path && path[0])
			return "behind a proxy's path, name the database so: "
			       "https://proxy/path/?database=phpapm";
		ret->database = memory_copy_string(name && name[0] ? name : DEFAULT_DATABASE);
	}
	if (!ret->database[0] || isdigit((unsigned char)ret->database[0]) ||
	    ret->database[strspn(ret->database, NAME_CHARACTERS)])
		return "name the database with letters, digits and underscores, such as phpapm";

	const char *closing = strchr(host, ']');
	bool lacks_port = is_bare && !strchr(closing ? closing : host, ':');

	ret->server = memory_printf("http%s://%s%s/%s", secure ? "s" : "", host, lacks_port ? ":8123" : "",
	                            path ? path : "");
	return NULL;
}

const char *clickhouse_url_problem(const char *url)
{
	CLEANUP(address_clear) struct address address = {0};

	return address_parse(url, &address);
}
