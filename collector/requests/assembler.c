#include <sys/random.h>

#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"

/* A name that no script has used for this long makes room for another. */
#define WORK_NAME_NS (86400 * NS_PER_S)

/* After this long without a request, none is expected soon. */
#define QUIET_NS (10 * NS_PER_S)

static const size_t record_sizes[RECORD_TYPE_COUNT] = {
	[RECORD_START] = sizeof(struct start_record),
	[RECORD_END] = sizeof(struct end_record),
	[RECORD_SAMPLE] = sizeof(struct sample_record),
	[RECORD_CALL] = sizeof(struct call_record),
	[RECORD_PROGRESS] = sizeof(struct progress_record),
	[RECORD_OFF_CPU] = OFF_CPU_BYTES_MIN,
	[RECORD_ON_CPU] = sizeof(struct on_cpu_record),
	[RECORD_THROW] = sizeof(struct throw_record),
	[RECORD_FATAL] = sizeof(struct fatal_record),
	[RECORD_TICK] = sizeof(struct sample_record),
	[RECORD_HIT] = sizeof(struct hit_record),
	[RECORD_NATIVE] = offsetof(struct native_record, stack),
	[RECORD_NATIVE_CALL] = sizeof(struct native_call_record),
};

struct assembler *assembler_new(const struct assembler_config *config)
{
	struct assembler *assembler = memory_new(sizeof(*assembler));

	assembler->config = *config;
	assembler->symbols = symbols_new(config->epoch, config->losses);
	assembler->keeper = keeper_new();
	assembler->statement_cap = statement_cap_new();
	assembler->unsampled = stack_of_marker(FRAME_UNSAMPLED);
	assembler->texts = (struct known_texts){
		.systems = {[CALL_MYSQL] = text_from("mysql"), [CALL_POSTGRESQL] = text_from("postgresql")},
		.connect = text_from("connect"),
		.unknown = text_from("[unknown]"),
		.other = text_from("(other)"),
		.runqueue = text_from("waiting for a CPU"),
		.n_plus_one = text_from("n_plus_one"),
		.unnamed_service = text_from("php-fpm"),
	};
	/* So that requests' ids differ between nodes, and between boots. */
	if (getrandom(&assembler->id_seed, sizeof(assembler->id_seed), GRND_NONBLOCK) < 0)
		assembler->id_seed = clock_read_ns(CLOCK_REALTIME);
	assembler->recent = recent_new(assembler->id_seed);
	return assembler;
}

static void remove_worker(struct assembler *assembler, struct worker *worker)
{
	HASH_DEL(assembler->workers, worker);
	open_request_free(worker->request);
	calls_forget_statements(worker);
	free(worker);
}

void assembler_free(struct assembler *assembler)
{
	if (!assembler)
		return;
	while (assembler->workers)
		remove_worker(assembler, assembler->workers);
	scripts_forget_names(assembler, INT64_MAX);
	text_unref(assembler->texts.systems[CALL_MYSQL]);
	text_unref(assembler->texts.systems[CALL_POSTGRESQL]);
	text_unref(assembler->texts.connect);
	text_unref(assembler->texts.unknown);
	text_unref(assembler->texts.other);
	text_unref(assembler->texts.runqueue);
	text_unref(assembler->texts.n_plus_one);
	text_unref(assembler->texts.unnamed_service);
	stack_unref(assembler->unsampled);
	statement_cap_free(assembler->statement_cap);
	recent_free(assembler->recent);
	keeper_free(assembler->keeper);
	symbols_free(assembler->symbols);
	free(assembler);
}

void open_request_take(struct worker *worker, const void *record, size_t size)
{
	struct open_request *request = worker->request;

	switch (((const struct record *)record)->type) {
	case RECORD_SAMPLE:
		profile_take_sample(request, record);
		break;
	case RECORD_NATIVE:
		native_take_php_sample(request, record, size);
		break;
	case RECORD_CALL:
		calls_take_call(worker, record, size);
		break;
	case RECORD_PROGRESS:
		calls_take_progress(request, record);
		break;
	case RECORD_URL:
		transfers_take_url(&request->transfers, record, size);
		break;
	case RECORD_OFF_CPU:
		waits_take_off_cpu(request, record, size);
		break;
	case RECORD_ON_CPU:
		waits_take_on_cpu(request, record);
		break;
	case RECORD_THROW:
		failures_take_throw(request, record, size);
		break;
	case RECORD_FATAL:
		failures_take_fatal(request, record, size);
		break;
	case RECORD_END:
		open_request_finish(request, record);
		break;
	default:
		break;
	}
}

static struct worker *begin(struct assembler *assembler, struct worker *worker, const void *bytes,
                            size_t size)
{
	const struct record *record = bytes;

	if (!worker) {
		worker = memory_new(sizeof(*worker));
		worker->thread = record->thread;
		HASH_ADD(hh, assembler->workers, thread, sizeof(worker->thread), worker);
	}
	/* If one is still open, the kernel has counted the loss of its end. */
	open_request_free(TAKE(worker->request));
	if (record->type == RECORD_SCRIPT) {
		worker->request = scripts_begin(assembler, record, size);
	} else if (record->type == RECORD_NATIVE_CALL) {
		worker->request = native_call_begin(assembler, bytes);
	} else {
		worker->request = open_request_new(assembler, bytes, size);
		assembler->last_start_ns = (int64_t)record->at_ns;
		traces_begin(worker->request, bytes);
	}
	return worker;
}

void assembler_take(void *context, const void *bytes, size_t size)
{
	struct assembler *assembler = context;
	const struct record *record = bytes;
	struct worker *worker;

	if (size < sizeof(*record) || record->type >= RECORD_TYPE_COUNT || size < record_sizes[record->type])
		return;
	if (record->type == RECORD_FUNCTION || record->type == RECORD_STACK) {
		symbols_define(assembler->symbols, &(struct remote){assembler->config.targets, record}, size);
		return;
	}

	HASH_FIND(hh, assembler->workers, &record->thread, sizeof(record->thread), worker);
	if (record->type == RECORD_START || record->type == RECORD_SCRIPT ||
	    record->type == RECORD_NATIVE_CALL)
		worker = begin(assembler, worker, record, size);

	bool is_open = worker && worker->request && worker->request->key == record->request;
	if (record->type == RECORD_NATIVE && ((const struct native_record *)record)->pid) {
		native_take_sample(assembler, is_open ? worker->request : NULL, bytes, size);
		return;
	}
	if (!is_open)
		return;

	/* What was lost may have been a statement's preparation, the start of a call or the end of a wait. */
	if (record->flags & RECORD_AFTER_LOSS) {
		calls_forget_statements(worker);
		waits_clear(worker->request);
		calls_settle_all(worker->request);
		worker->request->detail->partial |= record->type != RECORD_START;
	}
	if (worker->request->script)
		scripts_take(worker, bytes, size);
	else if (!worker->request->ignored)
		open_request_take(worker, bytes, size);
	if (record->type == RECORD_END)
		open_request_free(TAKE(worker->request));
	else if (worker->request->trace)
		traces_take(worker->request, record);
}

void assembler_note_gap(struct assembler *assembler)
{
	for (struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		calls_forget_statements(worker);
		if (worker->request) {
			calls_settle_all(worker->request);
			worker->request->detail->partial = true;
		}
	}
}

static bool is_traced(void *context, struct trace_key key)
{
	const struct assembler *assembler = context;
	const struct worker *worker;

	HASH_FIND(hh, assembler->workers, &key.thread, sizeof(key.thread), worker);
	return worker && worker->request && worker->request->key == key.request && worker->request->trace;
}

bool assembler_tend_traces(struct assembler *assembler, int64_t drained_ns)
{
	struct tracer *tracer = assembler->config.tracer;
	bool busy = drained_ns - assembler->last_start_ns < QUIET_NS;

	for (struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		if (!worker->request || worker->request->ignored || worker->request->native_stack)
			continue;
		if (tracer->config.triggers.slow && tracer->shared->shed_level < SHED_TRACES)
			traces_begin_if_slow(worker, drained_ns);
		busy = true;
	}
	armer_tidy(tracer->armer, drained_ns, is_traced, assembler);
	demands_expire(tracer->demands, drained_ns);
	return busy;
}

bool assembler_is_idle(const struct assembler *assembler)
{
	for (const struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		if (worker->request)
			return false;
	}
	return true;
}

void assembler_tidy(struct assembler *assembler)
{
	struct worker *worker;
	struct worker *next;

	HASH_ITER(hh, assembler->workers, worker, next) {
		/* A request whose process was never known can only be left to run, but not for ever. */
		const struct open_request *request = worker->request;
		bool may_still_end = request && !request->detail->pid &&
		                     clock_monotonic_ns() - (int64_t)request->key < 3600 * NS_PER_S;

		if (!may_still_end && !targets_thread(assembler->config.targets, worker->thread).pid)
			remove_worker(assembler, worker);
	}
	scripts_forget_names(assembler, clock_monotonic_ns() - WORK_NAME_NS);
}

void assembler_flush_scripts(struct assembler *assembler, int64_t until_ns, bool last)
{
	for (const struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		if (worker->request && worker->request->script)
			scripts_flush(worker->request, until_ns, last);
	}
}

void assembler_flush_profiles(struct assembler *assembler)
{
	for (const struct worker *worker = assembler->workers; worker; worker = worker->hh.next) {
		struct open_request *request = worker->request;

		if (!request || request->ignored)
			continue;
		if (request->wait.start_ns)
			profile_add_wait(request, request->wait.stack,
			                 clock_monotonic_ns() - request->wait.start_ns);
		profile_roll_up(request, clock_unix_us());
	}
}
