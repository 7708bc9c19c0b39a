/* Why a request failed, and where. No message is ever read: it holds user data. */
#include <string.h>

#include "collector/naming/callers.h"
#include "collector/requests/open_request.h"
#include "collector/symbols/function_name.h"
#include "common/memory.h"

#define HTTP_SERVER_ERROR 500
#define FATAL_EXIT_STATUS 255

static void failure_clear(struct failure *failure)
{
	text_unref(failure->class);
	text_unref(failure->file);
	stack_unref(failure->stack);
	*failure = (struct failure){0};
}

void failures_clear(struct open_request *request)
{
	for (int i = 0; i < THROWS_KEPT; i++)
		failure_clear(&request->throws[i].failure);
	failure_clear(&request->cause);
	failure_clear(&request->fatal);
}

static struct failure failure_copy(const struct failure *failure)
{
	return (struct failure){text_ref(failure->class), text_ref(failure->file), failure->line,
	                        stack_ref(failure->stack)};
}

static bool is_same_place(const struct failure *left, const struct text *file, uint32_t line)
{
	return text_id(left->file) == text_id(file) && left->line == line;
}

static struct text *read_text(const struct open_request *request, const struct record *record,
                              struct record_text text, struct text *(*make)(const struct record_text *))
{
	char buffer[NAME_BYTES_MAX];

	remote_complete(&(struct remote){request->assembler->config.targets, record}, &text, buffer,
	                sizeof(buffer));
	return make(&text);
}

/* A `throw $e` in a framework passes on an exception from elsewhere, whose first stack says more. */
static int find_rethrown(const struct open_request *request, const struct thrown *thrown)
{
	const struct frame *thrower = innermost_php_frame(thrown->failure.stack);

	if (thrower && is_same_place(&thrown->failure, thrower->file, thrower->line))
		return -1;
	for (int i = 0; i < THROWS_KEPT; i++) {
		const struct thrown *earlier = &request->throws[i];

		if (earlier->object == thrown->object &&
		    text_id(earlier->failure.class) == thrown->failure.class->id &&
		    is_same_place(&earlier->failure, thrown->failure.file, thrown->failure.line))
			return i;
	}
	return -1;
}

/* An earlier one from the same place, so that a loop does not push all others out; or else the oldest. */
static int find_spare(const struct open_request *request, const struct failure *failure)
{
	int i = 0;

	while (i < THROWS_KEPT - 1 &&
	       !is_same_place(&request->throws[i].failure, failure->file, failure->line))
		i++;
	return i;
}

void failures_take_throw(struct open_request *request, const struct throw_record *record, size_t size)
{
	struct record_texts texts = RECORD_TEXTS(record, size);
	struct thrown thrown = {.object = record->object};

	thrown.failure.class = read_text(request, &record->header, record_texts_next(&texts), class_name);
	thrown.failure.file = read_text(request, &record->header, record_texts_next(&texts), text_of_record);
	thrown.failure.line = record->line <= UINT32_MAX ? record->line : 0;
	thrown.failure.stack = stack_ref(open_request_stack(request, record->stack));
	if (!thrown.failure.class)
		thrown.failure.class = text_ref(request->assembler->texts.unknown);

	int replaced = find_rethrown(request, &thrown);
	if (replaced >= 0) {
		failure_clear(&thrown.failure);
		thrown = request->throws[replaced];
	} else {
		replaced = find_spare(request, &thrown.failure);
		failure_clear(&request->throws[replaced].failure);
	}
	memmove(request->throws + 1, request->throws, replaced * sizeof(thrown));
	request->throws[0] = thrown;

	/* Error handlers throw and catch exceptions of their own, as Laravel's does to look for a user. */
	if (!request->cause.class || !is_in_aftermath(thrown.failure.stack)) {
		failure_clear(&request->cause);
		request->cause = failure_copy(&thrown.failure);
	}
}

static const char *fatal_kind(const struct fatal_record *record)
{
	if (record->type == PHP_ERROR_USER)
		return "user_error";
	if (record->type == PHP_ERROR_PARSE)
		return "parse_error";
	if (record->type == PHP_ERROR_COMPILE)
		return "compile_error";

	switch (record->cause) {
	case FATAL_UNCAUGHT:
		return "uncaught_exception";
	case FATAL_MEMORY_LIMIT:
		return "memory_limit";
	case FATAL_OUT_OF_MEMORY:
		return "out_of_memory";
	case FATAL_TIME_LIMIT:
		return "max_execution_time";
	default:
		return "fatal_error";
	}
}

static struct failure failure_take(struct failure *failure)
{
	struct failure taken = *failure;

	*failure = (struct failure){0};
	return taken;
}

/* By the bailout the innermost frame may have lost its position, which the error still has. */
static struct stack *stack_of_fatal(struct stack *stack, const struct failure *fatal)
{
	if (stack->frames[0].line || !fatal->file || text_id(stack->frames[0].file) != fatal->file->id)
		return stack_ref(stack);

	CLEANUP(freep) struct frame *frames = memory_resize(NULL, stack->depth, sizeof(*frames));
	memcpy(frames, stack->frames, stack->depth * sizeof(*frames));
	frames[0].line = fatal->line;
	return stack_new(frames, stack->depth);
}

void failures_take_fatal(struct open_request *request, const struct fatal_record *record, size_t size)
{
	struct failure *fatal = &request->fatal;

	if (fatal->class)
		return;
	fatal->class = text_from(fatal_kind(record));
	fatal->file = read_text(request, &record->header, record_texts_next(&RECORD_TEXTS(record, size)),
	                        text_of_record);
	fatal->line = record->line;
	if (record->stack != STACK_EMPTY)
		fatal->stack = stack_of_fatal(open_request_stack(request, record->stack), fatal);
	if (record->cause != FATAL_UNCAUGHT && record->type != PHP_ERROR_PARSE)
		return;

	/* PHP reports an uncaught exception at the place where it was made. */
	for (int i = 0; i < THROWS_KEPT; i++) {
		struct failure *thrown = &request->throws[i].failure;

		if (thrown->class && is_same_place(thrown, fatal->file, fatal->line)) {
			failure_clear(fatal);
			*fatal = failure_take(thrown);
			return;
		}
	}
}

static struct failure death_of(struct open_request *request, const struct end_record *end)
{
	const char *abbreviation = end->signal ? sigabbrev_np(end->signal) : NULL;
	CLEANUP(freep)
	char *signal =
		abbreviation ? memory_printf("SIG%s", abbreviation) : memory_printf("signal %d", end->signal);
	struct failure failure = {.class = text_from(end->signal ? signal : "worker_exit")};

	if (end->last_stack > STACK_EMPTY)
		open_request_stack(request, end->last_stack);
	failure.stack = stack_ref(request->last_stack);

	const struct frame *place = failure.stack ? innermost_php_frame(failure.stack) : NULL;
	if (place) {
		failure.file = text_ref(place->file);
		failure.line = place->line;
	}
	return failure;
}

void failures_finish(struct open_request *request, const struct end_record *end)
{
	struct request *detail = request->detail;

	if (end->died) {
		detail->outcome = OUTCOME_DIED;
		detail->signal = end->signal;
		detail->failure = death_of(request, end);
	} else if (request->fatal.class) {
		detail->outcome = OUTCOME_ERROR;
		detail->failure = failure_take(&request->fatal);
	} else if (detail->status >= HTTP_SERVER_ERROR ||
	           (end->exit_status == FATAL_EXIT_STATUS && request->cause.class)) {
		/* The second: a warning has replaced PHP's last error, or a handler exited as PHP would. */
		detail->outcome = OUTCOME_ERROR;
		detail->failure = failure_take(&request->cause);
	}
}
