/* FPM writes each process's part over its command line: "php-fpm: pool www". */
#pragma once

#include <sys/types.h>

#include "storage/model.h"

enum fpm_role {
	FPM_STARTING, /* no title yet */
	FPM_MASTER,   /* or a child that has not got as far as its own title */
	FPM_POOL,     /* a worker, or a worker's child */
};

/* The pool that a title names, or NULL. */
struct text *fpm_title_pool(const char *title, size_t length);

/* Sets `*pool` for FPM_POOL, unless `pool` is NULL. */
enum fpm_role fpm_role_of(pid_t pid, struct text **pool);

/* The title of that pool's workers. The caller frees it. */
char *fpm_title_of_pool(const char *pool);
