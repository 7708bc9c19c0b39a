/* A request's stacks, with their CPU samples and their waiting time. */
#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"

/* With more stacks, those so far go to the rollups at once, and the request's own profile is partial. */
#define WEIGHTS_MAX 2048
/* 20 seconds of CPU at 99 Hz. Later ones are in the profile, but not on the time axis. */
#define SAMPLES_MAX 2000

struct weight {
	uint64_t id;
	struct stack *stack;
	int64_t samples;
	int64_t waited_ns;
	UT_hash_handle hh;
};

void profile_clear(struct open_request *request)
{
	while (request->weights) {
		struct weight *weight = request->weights;

		HASH_DEL(request->weights, weight);
		stack_unref(weight->stack);
		free(weight);
	}
}

/* Over many requests each sample stands for one period of CPU time, also where most requests have none. */
static void roll_up(struct open_request *request, int64_t unix_us)
{
	const struct assembler_config *config = &request->assembler->config;

	for (const struct weight *weight = request->weights; weight; weight = weight->hh.next) {
		struct stack_weight total = {
			.stack = weight->stack,
			.cpu_samples = weight->samples,
			.wall_us = weight->samples * US_PER_S / config->hz +
		                   (weight->waited_ns + NS_PER_US / 2) / NS_PER_US,
		};

		batch_count_stack(writer_batch(config->writer), unix_us,
		                  open_request_series(request, weight->stack), &total);
	}
}

void profile_roll_up(struct open_request *request, int64_t unix_us)
{
	roll_up(request, unix_us);
	profile_clear(request);
}

static struct weight *weight_of(struct open_request *request, struct stack *stack)
{
	struct weight *weight;

	HASH_FIND_BYHASHVALUE(hh, request->weights, &stack->id, sizeof(stack->id), (unsigned)stack->id,
	                      weight);
	if (weight)
		return weight;
	if (HASH_COUNT(request->weights) == WEIGHTS_MAX) {
		profile_roll_up(request, clock_unix_us());
		request->detail->partial = true;
	}
	weight = memory_new(sizeof(*weight));
	weight->id = stack->id;
	weight->stack = stack_ref(stack);
	HASH_ADD_BYHASHVALUE(hh, request->weights, id, sizeof(weight->id), (unsigned)weight->id, weight);
	return weight;
}

struct stack *profile_sampled_stack(struct open_request *request, uint64_t id)
{
	struct stack *stack = open_request_stack(request, id);

	/* Compiled code does not keep the VM's register up to date. */
	if (request->has_jit) {
		struct stack *interpreted = stack;

		stack = stack_ref(
			symbols_variant(request->assembler->symbols, interpreted, STACK_WITHOUT_LINE));
		request->last_stack = stack;
		stack_unref(interpreted);
	}
	return stack;
}

void profile_take_sample(struct open_request *request, const struct sample_record *record)
{
	profile_add_sample(request, profile_sampled_stack(request, record->stack),
	                   (int64_t)record->header.at_ns);
}

void profile_add_sample(struct open_request *request, struct stack *stack, int64_t at_ns)
{
	struct request *detail = request->detail;

	weight_of(request, stack)->samples++;
	if (detail->sample_count == SAMPLES_MAX)
		detail->partial = true;
	else
		*ARRAY_APPEND(detail->samples, detail->sample_count) =
			(struct sample){stack_ref(stack), (at_ns - request->start_ns) / NS_PER_US};
}

void profile_add_wait(struct open_request *request, struct stack *stack, int64_t duration_ns)
{
	weight_of(request, stack)->waited_ns += duration_ns;
}

/* In one request's own profile its measured CPU time is shared among its samples, so that it adds up. */
static void keep_own_profile(struct open_request *request)
{
	struct request *detail = request->detail;
	int64_t samples = 0;

	for (const struct weight *weight = request->weights; weight; weight = weight->hh.next)
		samples += weight->samples;

	int64_t cpu_us = detail->has_time ? detail->time_us[TIME_cpu]
	                                  : samples * US_PER_S / request->assembler->config.hz;
	for (const struct weight *weight = request->weights; weight; weight = weight->hh.next) {
		*ARRAY_APPEND(detail->profile, detail->profile_count) = (struct stack_weight){
			.stack = stack_ref(weight->stack),
			.cpu_samples = weight->samples,
			.wall_us = (samples ? cpu_us * weight->samples / samples : 0) +
		                   weight->waited_ns / NS_PER_US,
		};
	}
	if (!samples && cpu_us)
		*ARRAY_APPEND(detail->profile, detail->profile_count) = (struct stack_weight){
			.stack = stack_ref(request->assembler->unsampled), .wall_us = cpu_us};
}

void profile_finish(struct open_request *request, int64_t unix_us)
{
	roll_up(request, unix_us);
	keep_own_profile(request);
}
