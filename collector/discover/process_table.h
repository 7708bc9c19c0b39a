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

static inline struct process *table_find(const struct targets *targets, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(targets->processes, &pid, process);
	return process;
}

static inline struct process *table_find_living(const struct targets *targets, pid_t pid)
{
	struct process *process = table_find(targets, pid);

	return process && !process->gone_ns ? process : NULL;
}

/* Replaces what had this pid before. */
struct process *table_add(struct targets *targets, pid_t pid, pid_t parent, int64_t since_ns);
void table_note_exit(struct targets *targets, struct process *process, int64_t at_ns);
void table_examine_due(struct targets *targets);

struct thread_facts process_facts(const struct process *process);
