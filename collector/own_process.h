/* Settings of the collector's own process. */
#pragma once

#include <stdbool.h>

/* Sets its limits and its allocator. */
void own_process_fit(void);

/*
 * A descriptor that is readable after SIGINT, SIGTERM or SIGHUP, or a logged negative errno. Call it before
 * any thread starts, so that all of them leave these signals to it.
 */
int own_process_catch_signals(void);

bool own_process_has_capability(int capability);
