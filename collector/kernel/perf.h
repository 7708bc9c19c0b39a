#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Opens a perf event that runs a BPF program, or none if `program_fd` is -1. Returns its descriptor. */
int perf_open(struct perf_event_attr attributes, pid_t pid, int cpu, int program_fd);
