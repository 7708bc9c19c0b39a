/*
 * The two events of a deep trace, which only the traced thread has. Both return 1, so that the kernel counts
 * each of them against the event's limit and switches it off there.
 */
#pragma once

#include "bpf/programs/requests.h"

/* After a walk, ticks pass unused for this many times as long. So deep stacks lower the rate. */
#define TICK_PAUSE_FACTOR 20

/* A frame this near the C stack's top is one that the engine has made up, as the optimizer does. */
#define LOCAL_VARIABLES_BYTES 4096

READER_INLINE void send_tick(const struct visit *visit, __u64 frame)
{
	/* The innermost line would only multiply the stacks. */
	visit->scratch->walk.leaf_line = LEAF_LINE_REGISTER;
	visit->scratch->walk.frame_register = 0;

	struct sample_record record = {
		.header = header_for(visit->thread, RECORD_TICK, visit->scratch->header.at_ns),
		.stack = stack_at(visit->scratch, visit->slot, frame, STACK_DEPTH_MAX),
	};
	send_detail(visit->thread, &record.header, sizeof(record));
}

SEC("perf_event")
int apm_tick(struct bpf_perf_event_data *context)
{
	struct thread *thread = thread_in_request(bpf_get_current_task());
	struct visit visit;

	if (!thread || bpf_ktime_get_ns() < thread->progress.tracing.next_tick_ns ||
	    !visit_begin(&visit, thread))
		return 1;

	__u64 began_ns = visit.scratch->header.at_ns;
	send_tick(&visit, current_frame(&visit));
	visit_end(&visit);
	thread->progress.tracing.active = true;
	thread->progress.tracing.next_tick_ns =
		began_ns + (bpf_ktime_get_ns() - began_ns) * TICK_PAUSE_FACTOR;
	return 1;
}

/* Whether the first store that the watchpoint sees comes before any PHP code has run. */
READER_INLINE bool is_in_time(const struct visit *visit, const struct hit_record *record)
{
	const struct php_layout *layout = visit->layout;
	__u32 files = read_u32(visit->thread->php.executor_globals + layout->eg_included_count);

	/* Until the executor is active, the count may still be the last request's. */
	if (!record->frame)
		return files == 0 || !read_u8(visit->thread->php.executor_globals + layout->eg_active);
	return files == 1 && !record->previous &&
	       pick_u64(visit->scratch->frame, layout->frame_opline) ==
	               pick_u64(visit->scratch->function, layout->function_opcodes);
}

READER_INLINE void describe_frame(const struct visit *visit, struct hit_record *record)
{
	struct scratch *scratch = visit->scratch;

	record->function = identify_frame(visit->slot, record->frame);
	record->previous = pick_u64(scratch->frame, visit->layout->frame_previous);
	if (frame_flags(scratch->frame, visit->layout) & PHP_CALL_GENERATOR)
		record->flags |= HIT_GENERATOR;
	if (pick_u32(scratch->function, PHP_FUNCTION_FLAGS_OFFSET) & PHP_FUNCTION_TRAMPOLINE)
		record->function = FUNCTION_NONE;
}

/* The engine has stored its current frame, as it does on each call and each return. */
SEC("perf_event")
int apm_hit(struct bpf_perf_event_data *context)
{
	struct thread *thread = thread_in_request(bpf_get_current_task());
	struct bpf_perf_event_value hits = {};
	struct visit visit;

	if (!thread || !thread->progress.tracing.order.watch) {
		COUNT(stray_hits);
		return 1;
	}
	if (!visit_begin(&visit, thread))
		return 1;

	struct tracing *tracing = &thread->progress.tracing;
	bpf_perf_prog_read_value(context, &hits, sizeof(hits));

	struct hit_record record = {
		.header = header_for(thread, RECORD_HIT, visit.scratch->header.at_ns),
		.frame = current_frame(&visit),
		.function = FUNCTION_NONE,
		.number = hits.counter,
		.handler_ns = tracing->handler_ns,
	};
	if (record.frame)
		describe_frame(&visit, &record);
	if (record.frame - REGISTER_SP(&context->regs) < LOCAL_VARIABLES_BYTES)
		record.function = FUNCTION_NONE;
	if (hits.counter == 1 && !is_in_time(&visit, &record)) {
		record.flags |= HIT_LATE;
		send_tick(&visit, record.frame);
	}
	/* User space has a name to fault in, or must go on with a timeline. */
	send_and_wake(thread, &record.header, sizeof(record), RING_DETAIL_BYTES,
	              (record.frame && visit.scratch->walk.in_doubt) || hits.counter == tracing->order.limit);
	visit_end(&visit);
	tracing->handler_ns = bpf_ktime_get_ns() - record.header.at_ns;
	return 1;
}
