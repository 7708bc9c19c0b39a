/*
 * Command-line PHP: one engine request that may never end. It has no response time and is not counted.
 * Its time, stacks and queries go to the rollups as they come, under its command or its current job.
 */
#include "collector/naming/commands.h"
#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/overflow.h"

/* A wait this long is booked before it ends. No thread stays in the run queue for as long. */
#define LONG_WAIT_NS NS_PER_S
/* Processes choose their names and their jobs'. Further ones share "(other)". */
#define WORK_NAMES_MAX 2000

struct work_name {
	uint64_t id;
	int64_t used_ns;
	UT_hash_handle hh;
};

struct script {
	struct text *command;
	struct series *doing; /* what the latest whole stack said */
	int64_t running_ns;   /* since when its CPU time is not booked yet; 0 while it is off the CPU */
	int64_t wait_booked_ns;
	int64_t remainders_ns[TIME_KIND_COUNT];
};

static struct series *series_named(const struct open_request *request, const char *endpoint)
{
	struct assembler *assembler = request->assembler;
	CLEANUP(text_unrefp) struct text *text = text_from(endpoint);
	uint64_t id = request->service->id ^ text->id;
	struct work_name *name;

	HASH_FIND(hh, assembler->work_names, &id, sizeof(id), name);
	if (!name && HASH_COUNT(assembler->work_names) == WORK_NAMES_MAX) {
		CLEANUP(text_unrefp) struct text *other = text_from("(other)");

		overflow_add(OVERFLOW_endpoints, 1);
		return series_new(other, NULL, other);
	}
	if (!name) {
		name = memory_new(sizeof(*name));
		name->id = id;
		HASH_ADD(hh, assembler->work_names, id, sizeof(name->id), name);
	}
	name->used_ns = clock_monotonic_ns();
	return container_series(request->container, request->service, text);
}

void scripts_forget_names(struct assembler *assembler, int64_t unused_since_ns)
{
	struct work_name *name;
	struct work_name *next;

	HASH_ITER(hh, assembler->work_names, name, next) {
		if (name->used_ns < unused_since_ns) {
			HASH_DEL(assembler->work_names, name);
			free(name);
		}
	}
}

static void set_doing(struct open_request *request, struct work work)
{
	struct script *script = request->script;
	CLEANUP(freep) char *name = NULL;

	if (work.kind == WORK_JOB)
		name = memory_printf("JOB %.*s", (int)work.job_length, work.job);
	else
		name = memory_printf("%s %s", work.kind == WORK_IDLE ? "IDLE" : "CLI",
		                     script->command->chars);
	if (script->doing && strcmp(script->doing->endpoint->chars, name) == 0)
		return;
	series_unref(script->doing);
	script->doing = series_named(request, name);
}

struct series *scripts_series(struct open_request *request, const struct stack *stack)
{
	struct work work = work_of(stack);

	if (work.kind != WORK_UNKNOWN)
		set_doing(request, work);
	return request->script->doing;
}

struct open_request *scripts_begin(struct assembler *assembler, const struct record *record, size_t size)
{
	struct record_texts texts = RECORD_TEXTS(record, size);
	struct thread_facts facts = targets_thread(assembler->config.targets, record->thread);
	struct open_request *request = open_request_bare(assembler, record, facts.pid);
	char *arguments[SCRIPT_ARGUMENTS_MAX];

	for (int i = 0; i < SCRIPT_ARGUMENTS_MAX; i++) {
		struct record_text text = record_texts_next(&texts);

		arguments[i] = memory_printf("%.*s", (int)text.length, text.bytes);
	}
	request->has_jit = facts.has_jit;
	request->ignored = true;
	request->service = script_name(arguments[0]);
	open_request_place(request, facts.container);
	request->script = memory_new(sizeof(*request->script));
	request->script->command = command_name((const char *const *)arguments, SCRIPT_ARGUMENTS_MAX);
	request->script->running_ns = request->start_ns;
	set_doing(request, (struct work){.kind = WORK_COMMAND});
	for (int i = 0; i < SCRIPT_ARGUMENTS_MAX; i++)
		free(arguments[i]);
	return request;
}

void scripts_clear(struct open_request *request)
{
	if (!request->script)
		return;
	text_unref(request->script->command);
	series_unref(request->script->doing);
	free(TAKE(request->script));
}

static void book(struct open_request *request, enum time_kind kind, int64_t duration_ns)
{
	int64_t *remainder_ns = &request->script->remainders_ns[kind];

	*remainder_ns += duration_ns;
	if (*remainder_ns >= NS_PER_US)
		batch_count_work(writer_batch(request->assembler->config.writer), clock_unix_us(),
		                 request->script->doing, kind, *remainder_ns / NS_PER_US);
	*remainder_ns %= NS_PER_US;
}

/* CPU time goes to the work that the next stack shows. */
static void book_cpu(struct open_request *request, const struct record *record)
{
	struct script *script = request->script;

	if (request->last_stack)
		scripts_series(request, request->last_stack);
	if (script->running_ns && (int64_t)record->at_ns > script->running_ns)
		book(request, TIME_cpu, (int64_t)record->at_ns - script->running_ns);
	script->running_ns = record->type == RECORD_OFF_CPU ? 0 : (int64_t)record->at_ns;
}

static void take_on_cpu(struct open_request *request, struct on_cpu_record record)
{
	struct script *script = request->script;
	uint64_t booked_ns = script->wait_booked_ns;
	uint64_t blocked_part_ns = booked_ns < record.blocked_ns ? booked_ns : record.blocked_ns;
	uint64_t queued_part_ns = booked_ns - blocked_part_ns;

	record.blocked_ns -= blocked_part_ns;
	record.runqueue_ns -= queued_part_ns < record.runqueue_ns ? queued_part_ns : record.runqueue_ns;
	if (request->wait.start_ns)
		request->wait.start_ns += (int64_t)blocked_part_ns;
	book(request, request->wait.start_ns ? request->wait.meaning.kind : TIME_other,
	     (int64_t)record.blocked_ns);
	book(request, TIME_runqueue, (int64_t)record.runqueue_ns);
	waits_take_on_cpu(request, &record);
	script->wait_booked_ns = 0;
	script->running_ns = (int64_t)record.header.at_ns;
}

void scripts_take(struct worker *worker, const struct record *record, size_t size)
{
	struct open_request *request = worker->request;

	/* It may have been off the CPU for any part of the gap. */
	if (record->flags & RECORD_AFTER_LOSS)
		request->script->running_ns = 0;
	if (record->type == RECORD_ON_CPU) {
		take_on_cpu(request, *(const struct on_cpu_record *)record);
	} else if (record->type == RECORD_END) {
		book_cpu(request, record);
		scripts_flush(request, (int64_t)record->at_ns, true);
	} else {
		open_request_take(worker, record, size);
		if (record->type == RECORD_SAMPLE || record->type == RECORD_NATIVE ||
		    record->type == RECORD_CALL || record->type == RECORD_OFF_CPU)
			book_cpu(request, record);
	}
}

static void book_open_wait(struct open_request *request, int64_t until_ns, bool last)
{
	const struct open_wait *wait = &request->wait;
	int64_t waited_ns = until_ns - wait->start_ns;

	if (!wait->start_ns || waited_ns <= request->script->wait_booked_ns ||
	    (!last && waited_ns < LONG_WAIT_NS))
		return;
	book(request, wait->meaning.kind, waited_ns - request->script->wait_booked_ns);
	profile_add_wait(request, wait->stack, waited_ns - request->script->wait_booked_ns);
	request->script->wait_booked_ns = waited_ns;
}

void scripts_flush(struct open_request *request, int64_t until_ns, bool last)
{
	struct series *doing = series_ref(request->script->doing);
	struct request *detail = memory_new(sizeof(*detail));

	book_open_wait(request, until_ns, last);
	if (last)
		calls_settle_all(request);
	else
		calls_settle_quiet(request, until_ns - LONG_WAIT_NS / 2);
	queries_roll_up(request, clock_unix_us());
	profile_roll_up(request, clock_unix_us());

	/* The rollups went through old stacks. No page shows its spans and samples. */
	series_unref(request->script->doing);
	request->script->doing = doing;
	detail->pid = request->detail->pid;
	request_free(request->detail);
	request->detail = detail;
}
