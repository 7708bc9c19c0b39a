/* Native stacks. The kernel only copies: unwinding takes tables, and happens in user space. */
#pragma once

#include "bpf/programs/arch.h"
#include "bpf/programs/maps.h"

#define PAGE_BYTES 4096
/* Enough to step out of a function that has not set up its frame pointer. */
#define LEAF_BYTES 512

/* The sampling clock is the only user, and does not interrupt itself. It is not made unless it is used. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct native_record);
} apm_native_room SEC(".maps");

/* A page that is not there reads as zeros: a large buffer in a frame is often never touched. */
READER_INLINE void copy_stack(struct native_record *record, __u64 from, __u64 wanted)
{
	__u64 at = 0;

	for (int page = 0; page < NATIVE_STACK_BYTES / PAGE_BYTES && at < wanted; page++) {
		__u64 size = PAGE_BYTES - (from + at) % PAGE_BYTES;

		if (size > wanted - at)
			size = wanted - at;
		if (read_user(record->stack + at_most(at, NATIVE_STACK_BYTES - PAGE_BYTES),
		              at_most(size, PAGE_BYTES), from + at) == 0)
			record->stack_bytes = at + size;
		at += size;
	}
}

/* False if the thread was in the kernel, and this kernel does not say where it keeps them. */
READER_INLINE bool copy_user_registers(struct bpf_perf_event_data *context, struct native_record *record)
{
	if ((__s64)REGISTER_IP(&context->regs) >= 0) {
		COPY_DWARF_REGISTERS(record->registers, &context->regs);
		/* Or the compiler shares this copy's last load with the other, which the verifier refuses. */
		__asm__ volatile("" ::: "memory");
		return true;
	}
	if (!settings.kernel.known)
		return false;

	/* The chain is not read yet, so its room is free. */
	struct pt_regs *saved = (struct pt_regs *)record->chain;
	bpf_probe_read_kernel(saved, sizeof(*saved),
	                      (const void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	COPY_DWARF_REGISTERS(record->registers, saved);
	return true;
}

READER_INLINE __u32 frames_in(long bytes)
{
	return bytes > 0 ? bytes / sizeof(__u64) : 0;
}

/* `header` has its thread, its request and its time. Returns the record, which is yet to be sent. */
READER_INLINE struct native_record *read_native_stack(struct bpf_perf_event_data *context,
                                                      struct record header,
                                                      const struct native_process *process)
{
	struct native_record *record = bpf_map_lookup_elem(&apm_native_room, &(__u32){0});
	const struct stack_top *known =
		&shared.stack_tops[at_most(header.thread % STACK_TOPS, STACK_TOPS - 1)];

	if (!record)
		return NULL;
	record->header = header;
	record->header.type = RECORD_NATIVE;
	record->php_stack = STACK_UNKNOWN;
	record->pid = 0;
	/* User space has yet to read its mappings, and should while it lives. */
	record->is_new = known->thread != header.thread;
	record->chain_count = 0;
	record->stack_bytes = 0;
	record->kernel_count = frames_in(bpf_get_stack(context, record->kernel, sizeof(record->kernel), 0));

	bool has_registers = copy_user_registers(context, record);
	__u64 sp = record->registers[DWARF_SP];
	__u64 wanted = !record->is_new && known->top > sp ? known->top - sp : NATIVE_STACK_BYTES;
	bool follows_chain = !has_registers ||
	                     (process && !record->is_new &&
	                      record->registers[DWARF_IP] - process->chained_start < process->chained_bytes);

	if (follows_chain)
		record->chain_count = frames_in(
			bpf_get_stack(context, record->chain, sizeof(record->chain), BPF_F_USER_STACK));
	if (has_registers)
		copy_stack(record, sp, follows_chain ? LEAF_BYTES : wanted);
	return record;
}

READER_INLINE __u64 native_record_size(const struct native_record *record)
{
	return offsetof(struct native_record, stack) + at_most(record->stack_bytes, NATIVE_STACK_BYTES);
}
