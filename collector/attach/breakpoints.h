/*
 * Hardware execute breakpoints. They change no code, so they are safe in a process that is starting, and
 * they fire in code that was copied to huge pages. Children inherit them, so no new worker is missed.
 */
#pragma once

#include <stdbool.h>

#include "collector/kernel/programs.h"

/* NULL if they work here, else why not. Tried on a child of our own, since they can fail in bad ways. */
const char *breakpoints_self_test(struct programs *programs);

/* Returns the descriptor. An exec removes the breakpoint; closing it removes the children's copies too. */
int breakpoint_set(const struct programs *programs, pid_t pid, uint64_t address, bool inherited);

/* The same, for another program and for that thread alone. */
int breakpoint_set_own(int program_fd, pid_t pid, uint64_t address);

/*
 * An event that does nothing, and is not inherited. The kernel swaps whole sets of events between relatives
 * whose sets are equal, which puts its count of their registers wrong; with this one they are not equal.
 */
int breakpoints_anchor(pid_t pid);

/* How many more of its few registers a thread has to give, or a negative errno. */
int breakpoints_count_free(pid_t pid, uint64_t address);
