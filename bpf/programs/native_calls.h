/*
 * A native function, timed as a request. Its probes are on its first instruction and on each `ret` that can
 * end it, where the stack pointer is the same: that tells its own return from those of calls inside it.
 */
#pragma once

#include "bpf/programs/requests.h"

SEC("uprobe")
int apm_native_call(struct pt_regs *context)
{
	struct thread *thread = thread_of(bpf_get_current_task());
	__u64 sp = REGISTER_SP(context);

	/* Not a static constant: clang 14 drops the store before a copy from one. */
	if (!thread)
		thread = add_thread(&(struct php_addresses){.sapi = SAPI_NATIVE});
	if (!thread || thread->php.sapi != SAPI_NATIVE)
		return 0;
	if (thread->request && sp < thread->progress.native_sp)
		return 0;
	/* It was left by an exception, a longjmp or an indirect jump. */
	if (thread->request)
		COUNT(request_lost);

	thread->request = 0;
	introduce(context, thread);
	__builtin_memset(&thread->progress, 0, sizeof(thread->progress));

	__u64 now_ns = bpf_ktime_get_ns();
	struct native_call_record record = {
		.header = {.type = RECORD_NATIVE_CALL,
	                   .thread = thread->id,
	                   .request = now_ns,
	                   .at_ns = now_ns},
		.address = REGISTER_IP(context),
	};
	thread->progress.switched_ns = now_ns;
	thread->progress.native_sp = sp;
	thread->progress.end.ran_script = true;
	if (send_for(thread, &record.header, sizeof(record), RING_DETAIL_BYTES) == 0)
		thread->request = now_ns;
	else
		COUNT(request_lost);
	return 0;
}

SEC("uprobe")
int apm_native_return(struct pt_regs *context)
{
	struct thread *thread = thread_in_request(bpf_get_current_task());

	if (thread && thread->php.sapi == SAPI_NATIVE && REGISTER_SP(context) == thread->progress.native_sp)
		send_end(thread);
	return 0;
}
