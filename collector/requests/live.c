/* The requests in flight. */
#include "collector/requests/open_request.h"
#include "collector/symbols/peek.h"
#include "common/clock.h"
#include "common/memory.h"

struct busy_count {
	uint64_t service;
	int count;
};

static void count_silent(void *context, const struct thread_facts *facts, const struct php_addresses *php,
                         struct text *service)
{
	struct busy_count *busy = context;

	(void)facts;
	(void)php;
	busy->count += service->id == busy->service;
}

int assembler_count_busy(struct assembler *assembler, const struct text *service)
{
	struct busy_count busy = {.service = service->id};

	for (const struct worker *worker = assembler->workers; worker; worker = worker->hh.next)
		busy.count += worker->request && worker->request->service->id == service->id;
	targets_each_silent(assembler->config.targets, count_silent, &busy);
	return busy.count;
}

struct listing {
	struct assembler *assembler;
	void (*take)(void *context, const struct live_request *request);
	void *context;
	struct open_request *peeked;
};

static void list(const struct listing *listing, const struct open_request *request, enum time_kind doing)
{
	struct endpoint_name name;

	if (request->ignored || request->native_stack)
		return;
	endpoint_namer_name(listing->assembler->config.namer, request->service, &request->line, 0, &name);

	struct live_request live = {
		.pid = request->detail->pid,
		.service = request->service,
		.container = request->container,
		.endpoint = name.endpoint,
		.path = name.path,
		.elapsed_us = (clock_monotonic_ns() - request->start_ns) / NS_PER_US,
		.doing = doing,
		.stack = request->last_stack,
	};
	listing->take(listing->context, &live);
	text_unref(name.method);
	text_unref(name.endpoint);
	text_unref(name.path);
}

static void take_peeked(void *context, const void *bytes, size_t size)
{
	struct listing *listing = context;
	const struct record *record = bytes;

	if (record->type == RECORD_START)
		listing->peeked = open_request_new(listing->assembler, bytes, size);
	else
		symbols_define(listing->assembler->symbols, &(struct remote){.record = record}, size);
}

static void list_silent(void *context, const struct thread_facts *facts, const struct php_addresses *php,
                        struct text *service)
{
	struct listing *listing = context;
	struct peek peek = {facts->pid, facts->layout, php, take_peeked, listing};

	(void)service;
	peek_request(&peek);
	if (!listing->peeked)
		return;

	struct wait_signs signs = {.stack = open_request_stack(listing->peeked, peek_stack(&peek)),
	                           .syscall = SYSCALL_UNKNOWN};
	listing->peeked->detail->pid = facts->pid;
	open_request_place(listing->peeked, facts->container);
	list(listing, listing->peeked, wait_meaning_of(&signs).kind);
	open_request_free(TAKE(listing->peeked));
}

/* Whether a worker off the CPU was preempted is known only once it is back, so this goes by its stack. */
static enum time_kind doing_of(const struct open_request *request)
{
	const struct open_wait *wait = &request->wait;

	if (!wait->start_ns || (wait->meaning.kind == TIME_other && wait->stack->frames[0].file))
		return TIME_cpu;
	return wait->meaning.kind;
}

void assembler_each_live(struct assembler *assembler,
                         void (*take)(void *context, const struct live_request *request), void *context)
{
	struct listing listing = {.assembler = assembler, .take = take, .context = context};

	for (const struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		if (worker->request)
			list(&listing, worker->request, doing_of(worker->request));
	}
	targets_each_silent(assembler->config.targets, list_silent, &listing);
}
