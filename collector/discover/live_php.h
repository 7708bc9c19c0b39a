/* What only a running PHP can tell: where its globals are, how it serves, and whether its layout is right. */
#pragma once

#include <sys/types.h>

#include "bpf/records.h"
#include "offsets/php_build.h"

struct live_php {
	pid_t pid;
	const struct php_build *build;
	uint64_t load_bias;
};

/* Whether all its extensions have started. From then on its code stays where it is. */
bool live_php_has_started(const struct live_php *live);

/* -EAGAIN until its start has got far enough; -EOPNOTSUPP if it serves in a way that we do not know. */
int live_php_locate(const struct live_php *live, struct php_addresses *ret);

/* Whether things that every PHP has are where the layout says. False early in its start, too. */
bool live_php_fits_layout(const struct live_php *live, const struct php_addresses *php);

/* PHP's own name for it: "fpm-fcgi". */
const char *php_sapi_name(enum php_sapi sapi);
/* What its requests are listed under; NULL where a pool or a script gives the name. */
const char *php_sapi_service(enum php_sapi sapi);
