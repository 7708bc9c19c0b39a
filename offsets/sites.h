/* What it means when a thread reaches a probed instruction. Shared with the kernel programs. */
#pragma once

/* In PHP's executable. They are attached in this order, so a request that is seen to start is seen to end. */
enum engine_site {
	SITE_REQUEST_END,
	SITE_REQUEST_START,
	SITE_THROW,
	SITE_BAILOUT,
	ENGINE_SITE_COUNT,
	SITE_SELF_TEST = ENGINE_SITE_COUNT, /* in the collector's own code */
};

/* In a client library. Each has the kernel program "apm_" and its name. */
#define MYSQL_START_SITES(X) \
	X(mysql_connect) \
	X(mysql_query) \
	X(mysql_prepare) \
	X(mysql_execute)

#define MYSQL_SITES(X) \
	MYSQL_START_SITES(X) \
	X(mysql_await) \
	X(mysql_done)

#define OTHER_LIBRARY_SITES(X) \
	X(pg_query) \
	X(pg_prepare) \
	X(pg_execute) \
	X(pg_result) \
	X(curl_url)

#define LIBRARY_SITES(X) MYSQL_SITES(X) OTHER_LIBRARY_SITES(X)

enum library_site {
#define X(name) SITE_##name,
	LIBRARY_SITES(X)
#undef X
	LIBRARY_SITE_COUNT
};
