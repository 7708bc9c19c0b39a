/*
 * Apache's mod_php. PHP is a library there, which the master loads again at each restart without an exec,
 * so each worker is asked for its own.
 */
#pragma once

#include "collector/discover/image.h"

/* Whether this process of Apache is a worker with PHP in it, and then where that is. */
bool apache_find_php(struct binaries *binaries, pid_t pid, const struct process_stat *stat,
                     struct php_mapping *ret);
