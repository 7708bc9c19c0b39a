/* Native samples and timed calls enter the same requests and rollups as PHP's. */
#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"

static struct series *series_for(struct text *service, const char *prefix, const char *name)
{
	CLEANUP(freep) char *whole = memory_printf("%s %s", prefix, name);
	CLEANUP(text_unrefp) struct text *endpoint = text_from(whole);

	return series_new(service, NULL, endpoint);
}

struct open_request *native_call_begin(struct assembler *assembler, const struct native_call_record *record)
{
	struct natives *natives = assembler->config.natives;
	int64_t at_ns = (int64_t)record->header.at_ns;

	if (!record->header.thread) {
		natives_count_idle_traps(natives, (pid_t)record->header.request, record->address, at_ns);
		return NULL;
	}

	pid_t pid = targets_thread(assembler->config.targets, record->header.thread).pid;
	struct text *service = natives_service(natives, pid, at_ns);
	const char *function = service ? natives_count_call(natives, pid, record->address, at_ns) : NULL;

	if (!function) {
		assembler->config.losses->counts[LOSS_request_lost]++;
		return NULL;
	}

	struct open_request *request = open_request_bare(assembler, &record->header, pid);
	request->service = text_ref(service);
	request->native_stack = stack_of_marker(function);
	request->detail->series = series_for(service, "CALL", function);
	request->detail->has_time = true;
	return request;
}

static void roll_up(struct assembler *assembler, struct text *service, struct stack *stack)
{
	struct batch *batch = writer_batch(assembler->config.writer);
	struct series *series = series_for(service, "NATIVE", service->chars);
	struct stack_weight weight = {stack, 1, US_PER_S / assembler->config.hz};

	batch_count_stack(batch, clock_unix_us(), series, &weight);
	batch_count_work(batch, clock_unix_us(), series, TIME_cpu, weight.wall_us);
	series_unref(series);
}

static bool is_sound(const struct native_record *record, size_t size)
{
	return size >= offsetof(struct native_record, stack) + record->stack_bytes &&
	       record->kernel_count <= ARRAY_LENGTH(record->kernel) &&
	       record->chain_count <= ARRAY_LENGTH(record->chain);
}

void native_take_sample(struct assembler *assembler, struct open_request *request,
                        const struct native_record *record, size_t size)
{
	struct natives *natives = assembler->config.natives;
	struct text *service = natives_service(natives, (pid_t)record->pid, (int64_t)record->header.at_ns);

	if (!service || !is_sound(record, size))
		return;
	natives_note_sample(natives, (pid_t)record->pid);

	CLEANUP(stack_unrefp)
	struct stack *stack = unwinder_stack(natives_unwinder(natives), (pid_t)record->pid, record, NULL);
	if (request)
		profile_add_sample(request, stack, (int64_t)record->header.at_ns);
	else
		roll_up(assembler, service, stack);
}

void native_take_php_sample(struct open_request *request, const struct native_record *record, size_t size)
{
	struct stack *php = profile_sampled_stack(request, record->php_stack);
	struct unwinder *unwinder = natives_unwinder(request->assembler->config.natives);
	CLEANUP(stack_unrefp)
	struct stack *stack = is_sound(record, size) && request->detail->pid
	                              ? unwinder_stack(unwinder, request->detail->pid, record, php)
	                              : stack_ref(php);

	profile_add_sample(request, stack, (int64_t)record->header.at_ns);
}
