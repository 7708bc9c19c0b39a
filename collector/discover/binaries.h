/* Remembers which executables are PHP, so that an exec of a known file costs one stat(). */
#pragma once

#include "collector/discover/procfs.h"
#include "offsets/php_build.h"

struct binaries;

struct binaries *binaries_new(void);
void binaries_free(struct binaries *binaries);

/* The build that a process runs, valid until the next call; NULL if it is not PHP, or is gone. */
const struct php_build *binaries_identify(struct binaries *binaries, pid_t pid,
                                          struct file_identity *identity);
