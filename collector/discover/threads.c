#include "collector/discover/threads.h"

#include "common/memory.h"

struct thread {
	uint32_t id;
	pid_t pid;
	bool opted_out; /* kept while it lives: it may opt in again, and is introduced only once */
	pid_t own_id;   /* in our namespace */
	UT_hash_handle hh;
};

static struct thread *find(const struct targets *targets, uint32_t id)
{
	struct thread *thread;

	HASH_FIND(hh, targets->threads, &id, sizeof(id), thread);
	return thread;
}

void threads_add(struct targets *targets, const struct process_event *introduction)
{
	struct thread *thread = find(targets, introduction->thread);

	if (!thread) {
		thread = memory_new(sizeof(*thread));
		thread->id = introduction->thread;
		HASH_ADD(hh, targets->threads, id, sizeof(thread->id), thread);
	}
	thread->pid = introduction->pid;
	thread->own_id = introduction->own_thread;
}

pid_t threads_pid(const struct targets *targets, uint32_t id)
{
	const struct thread *thread = find(targets, id);

	return thread ? thread->pid : 0;
}

void threads_note_opt_outs(struct targets *targets)
{
	for (struct thread *thread = targets->threads; thread; thread = thread->hh.next) {
		const struct process *process = table_find_living(targets, thread->pid);

		thread->opted_out |= process && process_has_opted_out(process);
	}
}

static bool may_opt_in(const struct thread *thread)
{
	struct process_stat stat;

	return thread->opted_out && process_stat_read(thread->pid, &stat) == 0;
}

/* A native process can go through any number of threads. */
static bool has_ended(const struct thread *thread)
{
	return thread->own_id != thread->pid && access(proc_path_of(thread->own_id, "stat").text, F_OK) < 0;
}

void threads_tidy(struct targets *targets)
{
	bool has_many = HASH_COUNT(targets->threads) > 2 * THREADS_MAX;
	struct thread *thread;
	struct thread *next;

	HASH_ITER(hh, targets->threads, thread, next) {
		if ((!table_find(targets, thread->pid) && !may_opt_in(thread)) ||
		    (has_many && has_ended(thread))) {
			HASH_DEL(targets->threads, thread);
			free(thread);
		}
	}
}
