/*
 * Time off the CPU. From leaving the CPU to its wake-up a thread is blocked. From the wake-up to its next
 * run, or with no wake-up at all, it is in the run queue: preempted, or held by its cgroup's CPU limit.
 * (The tracepoint's `preempt` argument does not tell these apart.)
 */
#pragma once

#include "bpf/programs/calls.h"

#define FAMILY_INET 2
#define FAMILY_INET6 10

READER_INLINE __u64 read_kernel_u64(__u64 address)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (const void *)address);
	return value;
}

/* The kernel's `struct sock` behind one of the current thread's descriptors, or 0. */
READER_INLINE __u64 sock_of(__u32 descriptor)
{
	__u64 files = read_kernel_u64(bpf_get_current_task() + settings.kernel.task_files);
	__u64 table = read_kernel_u64(files + settings.kernel.files_table);

	if (descriptor >= (__u32)read_kernel_u64(table + settings.kernel.table_size))
		return 0;

	__u64 file = read_kernel_u64(read_kernel_u64(table + settings.kernel.table_files) +
	                             descriptor * sizeof(__u64));
	__u64 socket = read_kernel_u64(file + settings.kernel.file_private);
	/* Only a socket points back at its file. */
	if (!socket || read_kernel_u64(socket + settings.kernel.socket_file) != file)
		return 0;
	return read_kernel_u64(socket + settings.kernel.socket_sock);
}

READER_INLINE void describe_syscall(struct off_cpu_record *record)
{
	const struct pt_regs *registers =
		(const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 argument = read_kernel_u64((__u64)&SYSCALL_ARGUMENT_1(registers));

	record->syscall = read_kernel_u64((__u64)&SYSCALL_NUMBER(registers));
	if (record->syscall < 0)
		return;

	record->descriptor = argument;
	if (SYSCALL_IS_POLL(record->syscall)) {
		record->descriptor = read_u32(argument);
		record->polled = read_kernel_u64((__u64)&SYSCALL_ARGUMENT_2(registers));
	}

	/* A call knows its server. */
	__u64 sock = record->in_call ? 0 : sock_of(record->descriptor);
	if (!sock)
		return;
	record->family = read_kernel_u64(sock + settings.kernel.sock_family);
	record->port = read_kernel_u64(sock + settings.kernel.sock_port);
	if (record->family == FAMILY_INET)
		bpf_probe_read_kernel(record->address, 4,
		                      (const void *)(sock + settings.kernel.sock_address));
	else if (record->family == FAMILY_INET6)
		bpf_probe_read_kernel(record->address, 16,
		                      (const void *)(sock + settings.kernel.sock_address6));
}

/* The HTTP URL that an internal function has as its first argument, or opened its stream from; or 0. */
READER_INLINE __u64 url_argument(const struct php_layout *layout, __u64 frame)
{
	struct php_value argument;
	__u64 text = 0;

	if (read_u8(read_u64(frame + layout->frame_function)) != PHP_FUNCTION_INTERNAL ||
	    !read_u32(frame + layout->frame_argument_count))
		return 0;

	read_user(&argument, sizeof(argument), frame + layout->frame_first_argument);
	if (argument.type == PHP_TYPE_STRING)
		text = argument.value + sizeof(struct php_string_header);
	else if (argument.type == PHP_TYPE_RESOURCE)
		text = read_u64(read_u64(argument.value + layout->resource_pointer) + layout->stream_path);

	/* User space checks the rest, and that the function is one for streams. */
	return text && (read_u32(text) | 0x20202020) == ('h' | 't' << 8 | 't' << 16 | 'p' << 24) ? text : 0;
}

READER_INLINE void leave_cpu(struct thread *thread)
{
	struct progress *progress = &thread->progress;
	__u64 now_ns = bpf_ktime_get_ns();
	struct visit visit;

	progress->end.cpu_ns += now_ns - progress->switched_ns;
	progress->switched_ns = now_ns;
	progress->woken_ns = 0;
	progress->off_cpu = true;
	progress->wait_is_shed = is_shed(thread, SHED_SPANS);
	notice_response(thread, layout_at(thread->php.layout), now_ns);
	if (progress->wait_is_shed || !visit_begin(&visit, thread))
		return;

	/* A query has just walked this very stack. */
	__u64 frame = current_frame(&visit);
	bool in_call = is_in_call(thread, visit.layout, frame);
	__u64 stack = in_call ? progress->call.stack : walk_for_span(&visit, frame);

	struct off_cpu_record *record = MESSAGE_START(visit.scratch, off_cpu, RECORD_OFF_CPU);
	record->header.at_ns = now_ns;
	record->stack = stack;
	record->in_call = in_call;
	record->syscall = SYSCALL_UNKNOWN;
	if (settings.kernel.known)
		describe_syscall(record);

	__u64 url = frame && !in_call ? url_argument(visit.layout, frame) : 0;
	if (url || record->family)
		add_c_string(visit.slot, url, NAME_BYTES_MAX);
	else
		visit.scratch->message_size = OFF_CPU_BYTES_MIN;
	visit_send(&visit);
	visit_end(&visit);
}

READER_INLINE void return_to_cpu(struct thread *thread)
{
	struct progress *progress = &thread->progress;
	struct on_cpu_record record = {.header = header_for(thread, RECORD_ON_CPU, bpf_ktime_get_ns())};
	__u64 woken_ns = progress->woken_ns;

	if (!progress->off_cpu)
		return;
	if (woken_ns > progress->switched_ns && woken_ns <= record.header.at_ns)
		record.blocked_ns = woken_ns - progress->switched_ns;
	record.runqueue_ns = record.header.at_ns - progress->switched_ns - record.blocked_ns;

	progress->end.blocked_ns += record.blocked_ns;
	progress->end.runqueue_ns += record.runqueue_ns;
	progress->switched_ns = record.header.at_ns;
	progress->off_cpu = false;
	if (!progress->wait_is_shed)
		send_detail(thread, &record.header, sizeof(record));
}

SEC("raw_tracepoint/sched_switch")
int apm_switch(struct bpf_raw_tracepoint_args *context)
{
	struct thread *previous = enter(context);
	struct thread *next = thread_in_request(context->args[2]);

	if (previous)
		leave_cpu(previous);
	if (next)
		return_to_cpu(next);
	return 0;
}

SEC("raw_tracepoint/sched_wakeup")
int apm_wakeup(struct bpf_raw_tracepoint_args *context)
{
	struct thread *thread = thread_in_request(context->args[0]);

	if (thread && thread->progress.off_cpu && !thread->progress.woken_ns)
		thread->progress.woken_ns = bpf_ktime_get_ns();
	return 0;
}
