/* The inside of `struct targets`, for the files of this folder. */
#pragma once

#include "collector/discover/process.h"
#include "collector/discover/targets.h"
#include "collector/native/natives.h"

struct targets {
	const struct targets_config *config;
	struct attacher attacher;
	struct cpus *cpus;
	struct containers *containers;
	struct natives *natives; /* NULL if none are wanted */
	/* Those that run PHP or may turn out to. Under --pid, all that are in scope. */
	struct process *processes;
	struct thread *threads;
	int64_t due_ns;
	bool scanned;
	bool needs_scan;
};

struct thread_facts process_facts(const struct process *process);
