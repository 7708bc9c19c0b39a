/* Counts a request's statements, and finds those that it repeats. */
#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/overflow.h"

/* Runs wait for the request's end, which settles its name. With more, the name is settled early. */
#define RUNS_MAX 2048
/* Pairs of statement and call site. Further ones are counted, but give no finding. */
#define REPEATS_MAX 2048
#define N_PLUS_ONE_REPEATS 10

struct run {
	struct text *system;
	struct text *statement;
	struct stack *stack;
	const struct frame *caller; /* in that stack, or NULL */
	int64_t duration_us;
};

struct repeat {
	struct repeat_key {
		uint64_t statement;
		uint64_t file;
		uint64_t line;
	} key;
	struct run total;
	int64_t count;
	UT_hash_handle hh;
};

static struct run run_copy(const struct run *run)
{
	return (struct run){text_ref(run->system), text_ref(run->statement), stack_ref(run->stack),
	                    run->caller, run->duration_us};
}

static void run_clear(struct run *run)
{
	text_unref(run->system);
	text_unref(run->statement);
	stack_unref(run->stack);
}

static void clear_runs(struct open_request *request)
{
	while (request->run_count)
		run_clear(&request->runs[--request->run_count]);
	free(TAKE(request->runs));
}

void queries_roll_up(struct open_request *request, int64_t unix_us)
{
	struct batch *batch = writer_batch(request->assembler->config.writer);

	for (size_t i = 0; i < request->run_count; i++) {
		const struct run *run = &request->runs[i];

		batch_count_query(batch, unix_us, open_request_series(request, run->stack), run->system,
		                  run->statement, run->caller, run->duration_us);
	}
	clear_runs(request);
}

static void count_repeat(struct open_request *request, const struct run *run)
{
	struct repeat_key key = {query_id(run->system, run->statement), run->caller->file->id,
	                         run->caller->line};
	unsigned hash = key.statement ^ key.file ^ key.line;
	struct repeat *repeat;

	HASH_FIND_BYHASHVALUE(hh, request->repeats, &key, sizeof(key), hash, repeat);
	if (repeat) {
		repeat->count++;
		repeat->total.duration_us += run->duration_us;
	} else if (HASH_COUNT(request->repeats) < REPEATS_MAX) {
		repeat = memory_new(sizeof(*repeat));
		repeat->key = key;
		repeat->total = run_copy(run);
		repeat->count = 1;
		HASH_ADD_BYHASHVALUE(hh, request->repeats, key, sizeof(key), hash, repeat);
	}
}

/* PDO sends these by itself, once for each statement of the application's: the finding is that one. */
static bool is_cleanup(const struct text *statement)
{
	return strcmp(statement->chars, "DEALLOCATE pdo_stmt_?") == 0 ||
	       strcmp(statement->chars, "CLOSE pdo_crsr_?") == 0;
}

void queries_add(struct open_request *request, const struct span *span, int64_t duration_ns)
{
	struct run run = {span->system, span->name, span->stack,
	                  recent_application_frame(request->assembler->recent, span->stack),
	                  duration_ns / NS_PER_US};
	const struct assembler *assembler = request->assembler;
	int64_t now_ns = request->script ? clock_monotonic_ns() : request->start_ns;
	bool is_known = run.statement != assembler->texts.unknown;

	if (is_known && !statement_cap_admits(assembler->statement_cap, run.statement->id, now_ns)) {
		overflow_add(OVERFLOW_statements, 1);
		run.statement = assembler->texts.other;
		is_known = false;
	}
	if (request->run_count == RUNS_MAX)
		queries_roll_up(request, clock_unix_us());
	*ARRAY_APPEND(request->runs, request->run_count) = run_copy(&run);
	/* Two unknown statements need not be the same one. */
	if (run.caller && !request->script && is_known && !is_cleanup(run.statement))
		count_repeat(request, &run);
}

void queries_finish(struct open_request *request, int64_t unix_us)
{
	struct assembler *assembler = request->assembler;

	queries_roll_up(request, unix_us);
	for (const struct repeat *repeat = request->repeats; repeat; repeat = repeat->hh.next) {
		struct finding finding = {
			.kind = assembler->texts.n_plus_one,
			.system = repeat->total.system,
			.statement = repeat->total.statement,
			.place = *repeat->total.caller,
			.repeats = repeat->count,
			.total_us = repeat->total.duration_us,
		};

		if (repeat->count >= N_PLUS_ONE_REPEATS)
			batch_count_finding(writer_batch(assembler->config.writer), unix_us,
			                    open_request_series(request, repeat->total.stack), &finding);
	}
}

void queries_clear(struct open_request *request)
{
	clear_runs(request);
	while (request->repeats) {
		struct repeat *repeat = request->repeats;

		HASH_DEL(request->repeats, repeat);
		run_clear(&repeat->total);
		free(repeat);
	}
}
