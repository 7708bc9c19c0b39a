/*
 * The perf events of a trace. Each is for one thread, changes no code, and switches itself off after `limit`
 * hits, whatever becomes of us. They return a descriptor, or a negative errno.
 */
#pragma once

#include "collector/kernel/programs.h"

#define TICK_NS 200000

int events_open_clock(const struct programs *programs, pid_t thread, uint32_t limit);
int events_open_watchpoint(const struct programs *programs, pid_t thread, uint64_t address, uint32_t limit);

void events_set_period(int clock_fd, int64_t period_ns);
/* A watchpoint's hits, or the nanoseconds that a clock has run. */
int64_t events_count(int fd);

/* NULL if watchpoints work here, else why not. Tried on a child of our own, which also times a trap. */
const char *events_test_watchpoint(const struct programs *programs, int64_t *trap_ns);
