#include <errno.h>
#include <string.h>

#include "collector/attach/breakpoints.h"
#include "collector/discover/process_table.h"
#include "collector/discover/threads.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* A process that has not shown its part is looked at after a quarter of its age, within these bounds. */
#define LOOK_NS_MIN (200 * NS_PER_US)
#define LOOK_STARTING_NS_MAX (10 * NS_PER_MS)
#define LOOK_NS_MAX NS_PER_S
#define STARTING_NS (10 * NS_PER_S)
/* A PHP that takes longer to start is left out of an inspection. */
#define INSPECT_NS_MAX (2 * NS_PER_S)

static void leave_natives(struct targets *targets, struct process *process)
{
	if (process->is_native)
		natives_lose(targets->natives, process->pid);
	process->is_native = false;
}

static bool join_natives(struct targets *targets, struct process *process)
{
	if (!process->is_native && targets->natives)
		process->is_native = natives_notice(targets->natives, process->pid, process->since_ns);
	return process->is_native;
}

void targets_set_natives(struct targets *targets, struct natives *natives)
{
	targets->natives = natives;
}

static void remove_process(struct targets *targets, struct process *process)
{
	HASH_DEL(targets->processes, process);
	leave_natives(targets, process);
	process_detach(&targets->attacher, process);
	if (process->image)
		image_leave(&targets->attacher, process->image);
	if (process->workers_image)
		image_leave(&targets->attacher, process->workers_image);
	container_unref(process->container);
	free(process);
}

static void look_at(struct targets *targets, struct process *process, int64_t due_ns)
{
	process->due_ns = due_ns;
	if (due_ns < targets->due_ns)
		targets->due_ns = due_ns;
}

struct process *table_add(struct targets *targets, pid_t pid, pid_t parent, int64_t since_ns)
{
	struct process *process = table_find(targets, pid);

	if (process)
		remove_process(targets, process);
	process = memory_new(sizeof(*process));
	process->pid = pid;
	process->parent = parent;
	process->since_ns = since_ns;
	HASH_ADD_INT(targets->processes, pid, process);
	look_at(targets, process, since_ns);
	return process;
}

void table_note_exit(struct targets *targets, struct process *process, int64_t at_ns)
{
	const struct process *parent = table_find(targets, process->parent);
	const struct image *image = process->image;

	/* A master's child that came and went before it was known to be trapped. */
	bool untrapped = (!process->trapped || process->in_doubt) && !process->introduced;
	bool unseen = !process->predates_us &&
	              (untrapped || (image && process->introduced && process_lacks_query_traps(process)));
	if (unseen && image && image->settled && parent && parent->image == image && !parent->in_pool &&
	    !image->edges_copied && !image_is_script(image))
		targets->attacher.losses->counts[LOSS_late_attach]++;
	process->gone_ns = at_ns;
	leave_natives(targets, process);
	process_detach(&targets->attacher, process);
	process->due_ns = 0;
}

static void on_introduction(struct targets *targets, struct process *process,
                            const struct process_event *event)
{
	threads_add(targets, event);
	process->introduced = true;
	process_stop_adoption(&targets->attacher, process);
}

static void on_event(void *context, const struct process_event *event)
{
	struct targets *targets = context;
	struct process *process = table_find_living(targets, event->pid);
	struct process *parent = table_find_living(targets, event->parent);

	if (event->type == PROCESS_EVENTS_LOST) {
		targets->needs_scan = true;
		return;
	}
	/* A scan has seen the outcome of this fork or exec already. */
	if (process && event->at_ns < process->since_ns && event->type <= PROCESS_EXECUTED)
		return;

	if (event->type == PROCESS_FORKED && parent && parent != process)
		process_inherit(table_add(targets, event->pid, event->parent, event->at_ns), parent);
	else if (event->type == PROCESS_EXECUTED && (process || !targets->config->pid_count))
		table_add(targets, event->pid, process ? process->parent : 0, event->at_ns);
	else if (event->type == PROCESS_EXITED && process)
		table_note_exit(targets, process, event->at_ns);
	else if (event->type == PROCESS_INTRODUCED && process)
		on_introduction(targets, process, event);
}

/* A fork in the middle of setting the breakpoints left a child with some of them. */
static void arm_afresh(struct targets *targets, struct image *image)
{
	probe_fds_close(&image->inherited);
	for (struct process *process = targets->processes; process; process = process->hh.next) {
		if (process->image == image && !process->gone_ns) {
			process_disarm(&targets->attacher, process);
			look_at(targets, process, 1);
		}
	}
}

static int64_t next_look_ns(const struct process *process, int64_t now_ns)
{
	int64_t age_ns = now_ns - process->since_ns;
	bool starting = age_ns < STARTING_NS && !(process->image && process->image->settled);
	int64_t most_ns = starting ? LOOK_STARTING_NS_MAX : LOOK_NS_MAX;
	int64_t wait_ns = age_ns / 4 < most_ns ? age_ns / 4 : most_ns;

	return now_ns + (wait_ns > LOOK_NS_MIN ? wait_ns : LOOK_NS_MIN);
}

/* Apache may have no worker for a while, and its next must find the probes in place. */
static void lend_image_to_master(struct targets *targets, const struct process *worker)
{
	struct process *master = table_find_living(targets, worker->parent);

	if (!master || !worker->image)
		return;
	worker->image->process_count++;
	if (master->workers_image)
		image_leave(&targets->attacher, master->workers_image);
	master->workers_image = worker->image;
}

static enum verdict judge(struct targets *targets, struct process *process)
{
	if (!process->image && !process->is_apache && !targets->natives)
		return VERDICT_WATCH;
	if (!process->container && !process->forked)
		process->container = containers_find(targets->containers, process->pid);
	return containers_judge(targets->containers, process->container);
}

/* The scan finds the pods that have opted back in. */
static void follow_choices(struct targets *targets)
{
	struct process *process;
	struct process *next;

	threads_note_opt_outs(targets);
	HASH_ITER(hh, targets->processes, process, next) {
		if (process_has_opted_out(process))
			remove_process(targets, process);
	}
	targets->needs_scan = true;
}

static void examine(struct targets *targets, struct process *process)
{
	enum process_step step = PROCESS_DONE;

	process->due_ns = 0;
	if (!process->identified) {
		process_identify(&targets->attacher, process);
		if (process->is_apache)
			lend_image_to_master(targets, process);
	}

	enum verdict verdict = process->identified ? judge(targets, process) : VERDICT_WAIT;
	if (verdict == VERDICT_WAIT)
		step = PROCESS_WAITING;
	else if (verdict == VERDICT_WATCH && process->image)
		step = process_attach(&targets->attacher, process);
	else if (verdict == VERDICT_LEAVE ||
	         (!join_natives(targets, process) && !targets->config->pid_count && !process->is_apache))
		remove_process(targets, process);

	if (step == PROCESS_WAITING)
		look_at(targets, process, next_look_ns(process, clock_monotonic_ns()));
	else if (step == PROCESS_TORN)
		arm_afresh(targets, process->image);
}

void table_examine_due(struct targets *targets)
{
	int64_t now_ns = clock_monotonic_ns();
	struct process *process;
	struct process *next;

	if (targets->due_ns > now_ns)
		return;
	targets->due_ns = INT64_MAX;
	HASH_ITER(hh, targets->processes, process, next) {
		if (process->due_ns > now_ns)
			look_at(targets, process, process->due_ns);
		else if (process->due_ns)
			examine(targets, process);
	}
}

void targets_update(struct targets *targets)
{
	cpus_read_events(targets->cpus, on_event, targets);
	if (targets->needs_scan)
		targets_scan(targets);
	table_examine_due(targets);
}

int64_t targets_due_ns(const struct targets *targets)
{
	return targets->due_ns;
}

void targets_rest_queries(struct targets *targets, bool resting)
{
	/* No probe may go into a worker that has since run another program. */
	targets_update(targets);
	targets->attacher.queries_rest = resting;
	libraries_rest(targets->attacher.libraries, resting);
	for (struct process *process = targets->processes; process; process = process->hh.next) {
		if (!process->gone_ns)
			process_rest_queries(&targets->attacher, process);
	}
}

void targets_tidy(struct targets *targets, int64_t before_ns)
{
	struct process *process;
	struct process *next;

	HASH_ITER(hh, targets->processes, process, next) {
		if (process->gone_ns && process->gone_ns < before_ns)
			remove_process(targets, process);
		else if (process->adoptee && !image_is_script(process->image) &&
		         !process_is_in_request(process))
			process_stop_adoption(&targets->attacher, process);
	}
	threads_tidy(targets);
	libraries_tidy(targets->attacher.libraries);
	if (containers_refresh(targets->containers))
		follow_choices(targets);
}

struct thread_facts process_facts(const struct process *process)
{
	return (struct thread_facts){
		.pid = process->pid,
		.parent = process->parent,
		.container = process->container && process->container->service ? process->container : NULL,
		.has_jit = !process->image || process->image->has_jit,
		.layout = process->image ? &process->image->build.layout : NULL,
	};
}

struct thread_facts targets_thread(struct targets *targets, uint32_t id)
{
	pid_t pid = threads_pid(targets, id);

	/* Its introduction was sent before its first record, but by another way. */
	if (!pid) {
		cpus_read_events(targets->cpus, on_event, targets);
		pid = threads_pid(targets, id);
	}

	const struct process *process = pid ? table_find(targets, pid) : NULL;
	return process ? process_facts(process) : (struct thread_facts){.has_jit = true};
}

struct spares *targets_spares(const struct targets *targets)
{
	return targets->attacher.spares;
}

static int check_pids(const struct targets_config *config)
{
	struct process_stat stat;
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid())
		return log_failure(-ENOENT,
		                   "/proc does not show this PID namespace: mount a proc file system for it");
	for (size_t i = 0; i < config->pid_count; i++) {
		if (process_stat_read(config->pids[i], &stat) < 0)
			return log_failure(
				-ESRCH,
				"there is no process %d: give --pid the pid of php-fpm's master, or "
				"leave it out to watch all PHP",
				config->pids[i]);
	}
	return 0;
}

static struct targets *targets_new(const struct targets_config *config, struct programs *programs,
                                   struct losses *losses, bool use_breakpoints)
{
	struct targets *targets = memory_new(sizeof(*targets));

	targets->config = config;
	targets->containers = containers_new(&config->containers);
	targets->due_ns = INT64_MAX;
	targets->attacher = (struct attacher){
		.programs = programs,
		.binaries = binaries_new(),
		.closer = closer_new(),
		.spares = spares_new(programs),
		.losses = losses,
		.use_breakpoints = use_breakpoints,
		.allow_uprobes = config->request_probes != REQUEST_PROBES_BREAKPOINT,
	};
	targets->attacher.libraries = libraries_new(programs, targets->attacher.closer);
	return targets;
}

int targets_open(const struct targets_config *config, struct programs *programs, struct cpus *cpus,
                 struct losses *losses, struct targets **ret)
{
	int error = check_pids(config);

	if (error)
		return error;

	bool wanted = config->request_probes != REQUEST_PROBES_UPROBE;
	const char *obstacle = wanted ? breakpoints_self_test(programs) : NULL;
	if (obstacle && config->request_probes == REQUEST_PROBES_BREAKPOINT)
		return log_failure(-EOPNOTSUPP,
		                   "cannot use hardware breakpoints (%s): use --request-probes uprobe",
		                   obstacle);

	*ret = targets_new(config, programs, losses, wanted && !obstacle);
	(*ret)->cpus = cpus;
	return 0;
}

static bool is_any_starting(const struct targets *targets)
{
	for (const struct image *image = targets->attacher.images; image; image = image->next) {
		if (image_is_starting(image))
			return true;
	}
	return false;
}

int targets_inspect(const struct targets_config *config, bool has_breakpoints,
                    void (*take)(void *context, const struct target *target), void *context)
{
	struct losses losses = {0};
	int error = check_pids(config);

	if (error)
		return error;

	struct targets *targets = targets_new(config, NULL, &losses, has_breakpoints);
	int64_t until_ns = clock_monotonic_ns() + INSPECT_NS_MAX;
	targets_scan(targets);
	while (is_any_starting(targets) && clock_monotonic_ns() < until_ns) {
		nanosleep(&(struct timespec){.tv_nsec = LOOK_STARTING_NS_MAX}, NULL);
		table_examine_due(targets);
	}
	targets_each(targets, take, context);
	targets_free(targets);
	return 0;
}

void targets_free(struct targets *targets)
{
	if (!targets)
		return;
	while (targets->processes)
		remove_process(targets, targets->processes);
	targets_tidy(targets, 0);
	libraries_free(targets->attacher.libraries);
	closer_free(targets->attacher.closer);
	spares_free(targets->attacher.spares);
	binaries_free(targets->attacher.binaries);
	containers_free(targets->containers);
	free(targets);
}
