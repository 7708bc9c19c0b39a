/* Fills the process table from /proc, for what the kernel's events have not told. */
#include "collector/discover/process_table.h"
#include "common/clock.h"
#include "common/memory.h"

struct scan {
	struct running {
		pid_t pid;
		int64_t seen_ns;
		struct process_stat stat;
	} * list;
	size_t count;
};

static void note_running(void *context, int pid)
{
	struct scan *scan = context;
	struct running running = {.pid = pid, .seen_ns = clock_monotonic_ns()};

	if (process_stat_read(pid, &running.stat) == 0 && !running.stat.zombie)
		*ARRAY_APPEND(scan->list, scan->count) = running;
}

static int parents_first(const void *left_item, const void *right_item)
{
	const struct running *left = left_item;
	const struct running *right = right_item;

	if (left->stat.start_ticks != right->stat.start_ticks)
		return left->stat.start_ticks < right->stat.start_ticks ? -1 : 1;
	return left->pid - right->pid;
}

static bool is_in_scope(const struct targets *targets, const struct running *running)
{
	const struct targets_config *config = targets->config;

	/* Later on, a pid from the command line may have passed to another process. */
	for (size_t i = 0; !targets->scanned && i < config->pid_count; i++) {
		if (config->pids[i] == running->pid)
			return true;
	}
	return !config->pid_count || table_find_living(targets, running->stat.parent);
}

/* After lost events, what we hold of a process may be out of date. */
static void recheck_known(struct targets *targets)
{
	struct process *process;
	struct process *next;

	HASH_ITER(hh, targets->processes, process, next) {
		struct process_stat stat;

		if (process->gone_ns)
			continue;
		if (process_stat_read(process->pid, &stat) < 0 || stat.zombie)
			table_note_exit(targets, process, clock_monotonic_ns());
		else if (process->identified &&
		         (!process->image || process->image->stack_start != stat.stack_start))
			table_add(targets, process->pid, stat.parent, clock_monotonic_ns());
	}
}

void targets_scan(struct targets *targets)
{
	struct scan scan = {0};

	targets->needs_scan = false;
	recheck_known(targets);
	each_numbered_entry("/proc", note_running, &scan);
	if (scan.count)
		qsort(scan.list, scan.count, sizeof(*scan.list), parents_first);
	for (size_t i = 0; i < scan.count; i++) {
		const struct running *running = &scan.list[i];

		if (table_find_living(targets, running->pid) || !is_in_scope(targets, running))
			continue;

		struct process *process =
			table_add(targets, running->pid, running->stat.parent, running->seen_ns);
		process->predates_us = !targets->scanned;
		process->in_doubt = targets->scanned;
	}
	free(scan.list);
	targets->scanned = true;
	table_examine_due(targets);
}
