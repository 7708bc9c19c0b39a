/* What every handler does: find its thread, claim a scratch area, walk the stack, send a record. */
#pragma once

#include "bpf/programs/paths.h"

/*
 * About 10 ms of walking. For the rest of that second the stacks of a request's calls and waits keep only
 * their inner frames, so that neither many queries nor deep recursion makes each further one dear.
 */
#define REQUEST_FRAMES_MAX 50000
#define WALK_BUDGET_NS 1000000000
#define SHALLOW_DEPTH 24

/* A handler cannot time the way into it and out. These are a virtual machine's, and so on the safe side. */
#define TRAP_NS 2000
#define EDGE_TRAP_NS 4500
/* A handler that seems to take longer has lost its CPU to the hypervisor. */
#define HANDLER_NS_MAX 1000000
/* So that CPUs seldom write to the shared total. */
#define SPENT_STEP_NS 100000

/* A handler's hold on its thread and on a scratch area. */
struct visit {
	struct thread *thread;
	const struct php_layout *layout;
	struct scratch *scratch;
	__u32 slot;
};

READER_INLINE struct thread *thread_of(__u64 task)
{
	return bpf_map_lookup_elem(&apm_threads, &task);
}

READER_INLINE struct thread *thread_in_request(__u64 task)
{
	struct thread *thread = thread_of(task);

	return thread && thread->request ? thread : NULL;
}

READER_INLINE struct record header_for(const struct thread *thread, enum record_type type, __u64 now_ns)
{
	return (struct record){
		.type = type, .thread = thread->id, .request = thread->request, .at_ns = now_ns};
}

READER_INLINE long send_and_wake(struct thread *thread, struct record *record, __u64 size, __u64 backlog_max,
                                 bool wake)
{
	record->flags = thread->record_flags;

	long error = send_within(record, size, backlog_max, wake);
	thread->record_flags = error ? RECORD_AFTER_LOSS : 0;
	return error;
}

READER_INLINE long send_for(struct thread *thread, struct record *record, __u64 size, __u64 backlog_max)
{
	return send_and_wake(thread, record, size, backlog_max, false);
}

READER_INLINE void send_detail(struct thread *thread, struct record *record, __u64 size)
{
	send_for(thread, record, size, RING_DETAIL_BYTES);
}

/* The slot, or negative. Two claims may both fail, but never both succeed. */
READER_STEP int claim_scratch(void)
{
	for (int slot = 0; slot < SCRATCH_SLOTS; slot++) {
		struct scratch *scratch = scratch_at(slot);

		if (!scratch)
			break;
		__sync_fetch_and_add(&scratch->users, 1);
		if (*(volatile __u64 *)&scratch->users == 1)
			return slot;
		__sync_fetch_and_add(&scratch->users, -1);
	}
	COUNT(walker_busy);
	return -1;
}

READER_INLINE bool visit_begin(struct visit *visit, struct thread *thread)
{
	if (!thread)
		return false;
	visit->thread = thread;
	visit->layout = layout_at(thread->php.layout);
	if (!visit->layout)
		return false;

	visit->slot = claim_scratch();
	visit->scratch = scratch_at(visit->slot);
	if (!visit->scratch) {
		thread->record_flags = RECORD_AFTER_LOSS;
		return false;
	}
	visit->scratch->php = thread->php;
	visit->scratch->opcache = thread->opcache;
	visit->scratch->header = header_for(thread, 0, bpf_ktime_get_ns());
	visit->scratch->walk.leaf_line = LEAF_LINE_SAVED;
	return true;
}

READER_INLINE void settle_charges(struct thread *thread)
{
	__sync_fetch_and_add(&shared.spent_ns, thread->spent_ns);
	thread->spent_ns = 0;
}

/* Against our budget. A trace on demand has a budget of its own. */
READER_INLINE void charge(struct thread *thread, __u64 cost_ns)
{
	if (!thread->progress.tracing.order.id)
		thread->spent_ns += cost_ns;
	if (thread->spent_ns >= SPENT_STEP_NS)
		settle_charges(thread);
}

/* If so, the thread's next record tells of the gap. */
READER_INLINE bool is_shed(struct thread *thread, enum shed_level level)
{
	if (shared.shed_level < level)
		return false;
	if (thread) {
		thread->record_flags = RECORD_AFTER_LOSS;
		thread->progress.call.has_told_peer = false;
	}
	return true;
}

READER_INLINE void visit_end(const struct visit *visit)
{
	__u64 since_ns = visit->scratch->header.at_ns;

	/* A uprobe's handler can be preempted. */
	if (visit->thread->progress.switched_ns > since_ns)
		since_ns = visit->thread->progress.switched_ns;
	charge(visit->thread, TRAP_NS + at_most(bpf_ktime_get_ns() - since_ns, HANDLER_NS_MAX));
	__sync_fetch_and_add(&visit->scratch->users, -1);
}

READER_INLINE void visit_send(const struct visit *visit)
{
	send_detail(visit->thread, &visit->scratch->message.header, message_size(visit->scratch));
}

READER_INLINE __u64 current_frame(const struct visit *visit)
{
	__u64 globals = visit->thread->php.executor_globals;

	return globals ? read_u64(globals + visit->layout->eg_current_frame) : 0;
}

READER_INLINE __u64 walk_on_budget(const struct visit *visit, __u64 frame, __u64 depth_max)
{
	struct progress *progress = &visit->thread->progress;
	__u64 now_ns = visit->scratch->header.at_ns;

	if (now_ns - progress->walked_since_ns >= WALK_BUDGET_NS) {
		progress->walked_since_ns = now_ns;
		progress->frames_walked = 0;
	}

	__u64 limit = progress->frames_walked < REQUEST_FRAMES_MAX ? STACK_DEPTH_MAX : SHALLOW_DEPTH;
	__u64 stack = stack_at(visit->scratch, visit->slot, frame, limit < depth_max ? limit : depth_max);

	progress->frames_walked += visit->scratch->stack.depth;
	return stack;
}

/* A script's stacks are not shed, since they tell which job its time belongs to. */
READER_INLINE __u64 walk_for_span(const struct visit *visit, __u64 frame)
{
	bool is_cut = shared.shed_level >= SHED_STACKS && visit->thread->php.sapi != SAPI_CLI;

	return walk_on_budget(visit, frame, is_cut ? 1 : STACK_DEPTH_MAX);
}

/*
 * fastcgi_finish_request() has no trap of its own. It nearly always leaves the CPU to wait for the web
 * server's close, which brings us here; failing that, the next sample does.
 */
READER_INLINE void notice_response(struct thread *thread, const struct php_layout *layout, __u64 now_ns)
{
	struct progress *progress = &thread->progress;

	if (layout && progress->fastcgi_request && !progress->end.responded_ns &&
	    read_u32(progress->fastcgi_request + layout->fastcgi_ended))
		progress->end.responded_ns = now_ns;
}
