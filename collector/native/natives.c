#include "collector/native/natives.h"

#include <limits.h>
#include <string.h>
#include <uthash.h>

#include "collector/native/probes.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* No probe goes into a program that is still starting. */
#define STARTING_NS NS_PER_S
/* Its samples may still be in the ring. */
#define LINGER_NS (2 * NS_PER_S)
/* Of a process's threads. One that runs is enough. */
#define ALIASES_MAX 64
/* The kernel keeps this much of a process's name. */
#define COMMAND_LENGTH_MAX 15
#define TRAPS_PER_CALL 2

struct native {
	pid_t pid;
	struct text *service;
	int64_t since_ns;
	int64_t gone_ns;
	struct probe_fds aliases; /* until its first sample */
	UT_hash_handle hh;
	struct timed_function
		timed[]; /* one for each probe; without a function if that is another service's */
};

struct probe_state {
	struct call_rate rate;
	char *logged; /* its latest trouble */
};

struct natives {
	const struct natives_config *config;
	struct programs *programs;
	struct losses *losses;
	struct unwinder *unwinder;
	struct closer *closer;
	struct native *table;
	struct probe_state probes[];
};

struct natives *natives_new(const struct natives_config *config, struct programs *programs,
                            struct losses *losses)
{
	struct natives *natives =
		memory_new(sizeof(*natives) + config->probe_count * sizeof(struct probe_state));

	natives->config = config;
	natives->programs = programs;
	natives->losses = losses;
	natives->unwinder = unwinder_new(programs);
	natives->closer = closer_new();
	return natives;
}

static struct native *find(const struct natives *natives, pid_t pid)
{
	struct native *native;

	HASH_FIND_INT(natives->table, &pid, native);
	return native;
}

void natives_lose(struct natives *natives, pid_t pid)
{
	struct native *native = find(natives, pid);

	if (!native || native->gone_ns)
		return;
	native->gone_ns = clock_monotonic_ns();
	programs_remove_native(natives->programs, pid);
	probe_fds_close(&native->aliases);
	for (size_t i = 0; i < natives->config->probe_count; i++)
		timed_function_clear(&native->timed[i], natives->closer);
}

static void forget(struct natives *natives, struct native *native)
{
	natives_lose(natives, native->pid);
	unwinder_forget(natives->unwinder, native->pid);
	HASH_DEL(natives->table, native);
	text_unref(native->service);
	free(native);
}

void natives_free(struct natives *natives)
{
	if (!natives)
		return;
	while (natives->table)
		forget(natives, natives->table);
	for (size_t i = 0; i < natives->config->probe_count; i++)
		free(natives->probes[i].logged);
	closer_free(natives->closer);
	unwinder_free(natives->unwinder);
	free(natives);
}

struct unwinder *natives_unwinder(struct natives *natives)
{
	return natives->unwinder;
}

/* By the name that it was run under, or by its file's. NULL if it is not wanted. */
static struct text *service_of(const struct natives_config *config, pid_t pid)
{
	char command[COMMAND_LENGTH_MAX + 2] = "";
	char path[PATH_MAX] = "";

	if (readlink(proc_path_of(pid, "exe").text, path, sizeof(path) - 1) < 0)
		return NULL;
	read_small_file(proc_path_of(pid, "comm").text, command, sizeof(command));
	command[strcspn(command, "\n")] = '\0';

	const char *slash = strrchr(path, '/');
	for (size_t i = 0; i < config->name_count; i++) {
		const char *name = config->names[i];

		if (strncmp(name, command, COMMAND_LENGTH_MAX) == 0 ||
		    (slash && strcmp(name, slash + 1) == 0))
			return text_from(name);
	}
	return config->all ? text_from(command) : NULL;
}

struct aliasing {
	const struct programs *programs;
	struct native *native;
};

static void add_alias(void *context, int thread)
{
	const struct aliasing *aliasing = context;
	struct native *native = aliasing->native;

	if (native->aliases.count < ALIASES_MAX)
		probe_fds_add(&native->aliases, programs_open_alias(aliasing->programs, native->pid, thread));
}

bool natives_notice(struct natives *natives, pid_t pid, int64_t since_ns)
{
	const struct natives_config *config = natives->config;
	CLEANUP(text_unrefp) struct text *service = pid == getpid() ? NULL : service_of(config, pid);
	struct native *native = find(natives, pid);

	if (!service)
		return false;
	if (native)
		forget(natives, native);
	if (programs_add_native(natives->programs, pid) < 0) {
		natives->losses->counts[LOSS_threads_full]++;
		return false;
	}

	native = memory_new(sizeof(*native) + config->probe_count * sizeof(struct timed_function));
	native->pid = pid;
	native->since_ns = since_ns;
	for (size_t i = 0; i < config->probe_count; i++) {
		if (strcmp(config->probes[i].name, service->chars) == 0)
			native->timed[i].function = config->probes[i].function;
	}
	native->service = TAKE(service);
	HASH_ADD_INT(natives->table, pid, native);
	each_numbered_entry(proc_path_of(pid, "task").text, add_alias,
	                    &(struct aliasing){natives->programs, native});
	return true;
}

static void log_trouble(struct natives *natives, size_t probe, const char *trouble)
{
	char **logged = &natives->probes[probe].logged;

	if (*logged && trouble && strcmp(*logged, trouble) == 0)
		return;
	free(*logged);
	*logged = trouble ? memory_copy_string(trouble) : NULL;
	if (trouble)
		log_warning("in %s, %s", natives->config->probes[probe].name, trouble);
}

static bool has_settled(pid_t pid)
{
	struct process_stat stat;

	return process_stat_read(pid, &stat) == 0 &&
	       clock_read_ns(CLOCK_BOOTTIME) -
	                       (int64_t)stat.start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) >=
	               STARTING_NS;
}

static void attach_due(struct natives *natives, struct native *native, int64_t now_ns)
{
	for (size_t i = 0; i < natives->config->probe_count; i++) {
		struct timed_function *timed = &native->timed[i];

		if (!timed->function || timed->fds.count || timed->due_ns > now_ns ||
		    closer_is_behind(natives->closer))
			continue;
		if (now_ns - native->since_ns < STARTING_NS || !has_settled(native->pid))
			return;
		timed_function_attach(timed, native->pid, natives->programs, natives->unwinder,
		                      natives->closer);
		log_trouble(natives, i, timed->trouble);
	}
}

void natives_tend(struct natives *natives)
{
	int64_t now_ns = clock_monotonic_ns();
	struct native *native;
	struct native *next;

	HASH_ITER(hh, natives->table, native, next) {
		if (!native->gone_ns)
			attach_due(natives, native, now_ns);
		else if (now_ns - native->gone_ns > LINGER_NS)
			forget(natives, native);
	}
	unwinder_tidy(natives->unwinder);
}

struct text *natives_service(struct natives *natives, pid_t pid, int64_t at_ns)
{
	const struct native *native = find(natives, pid);

	return native && at_ns >= native->since_ns ? native->service : NULL;
}

void natives_note_sample(struct natives *natives, pid_t pid)
{
	struct native *native = find(natives, pid);

	if (native)
		probe_fds_close(&native->aliases);
}

static void shed(struct natives *natives, size_t probe)
{
	for (struct native *native = natives->table; native; native = native->hh.next) {
		if (!native->timed[probe].fds.count)
			continue;
		timed_function_shed(&native->timed[probe], natives->closer);
		log_trouble(natives, probe, native->timed[probe].trouble);
		natives->losses->counts[LOSS_probe_shed]++;
	}
}

static void count_calls(struct natives *natives, const struct native *native, size_t probe, int64_t at_ns,
                        int64_t calls)
{
	if (call_rate_count(&natives->probes[probe].rate, at_ns, calls) && native->timed[probe].fds.count)
		shed(natives, probe);
}

void natives_count_idle_traps(struct natives *natives, pid_t pid, uint64_t address, int64_t at_ns)
{
	const struct native *native = find(natives, pid);

	for (size_t i = 0; native && i < natives->config->probe_count; i++) {
		if (timed_function_traps_at(&native->timed[i], address))
			count_calls(natives, native, i, at_ns, IDLE_TRAPS_PER_RECORD / TRAPS_PER_CALL);
	}
}

const char *natives_count_call(struct natives *natives, pid_t pid, uint64_t address, int64_t at_ns)
{
	const struct native *native = find(natives, pid);

	for (size_t i = 0; native && i < natives->config->probe_count; i++) {
		if (native->timed[i].address != address)
			continue;
		count_calls(natives, native, i, at_ns, 1);
		return native->timed[i].function;
	}
	return NULL;
}

static void add_to_target(const struct natives *natives, const struct native *native, struct target *target)
{
	bool all_attached = true;

	if (!target->workers++) {
		target->pid = native->pid;
		target->service = native->service;
	}
	for (size_t i = 0; i < natives->config->probe_count; i++) {
		const struct timed_function *timed = &native->timed[i];

		if (timed->trouble)
			target->reason = timed->trouble;
		all_attached &= !timed->function || timed->fds.count;
	}
	for (size_t i = 0; all_attached && i < natives->config->probe_count; i++) {
		if (native->timed[i].function)
			target->request_probes = "uprobe";
	}
	target->state = target->reason ? "degraded" : "ok";
}

void natives_each(struct natives *natives, void (*take)(void *context, const struct target *target),
                  void *context)
{
	for (size_t i = 0; i < natives->config->name_count; i++) {
		struct target target = {.sapi = "native", .queued = -1, .is_script = true};

		for (const struct native *native = natives->table; native; native = native->hh.next) {
			if (!native->gone_ns &&
			    strcmp(native->service->chars, natives->config->names[i]) == 0)
				add_to_target(natives, native, &target);
		}
		if (target.workers)
			take(context, &target);
	}
}
