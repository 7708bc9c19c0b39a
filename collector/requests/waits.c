/* Time off the CPU: its kind, its span, and the request's time budget. */
#include <arpa/inet.h>

#include "collector/naming/peers.h"
#include "collector/requests/open_request.h"
#include "common/clock.h"
#include "common/memory.h"

/* Every wake-up spends some microseconds in the run queue. Only longer stays are worth a span. */
#define RUNQUEUE_SPAN_NS NS_PER_MS
/* One call can wait many times. Its waits join into one span while the gaps are under this part of it. */
#define GAP_PARTS 10

static void end_wait(struct open_wait *wait)
{
	stack_unref(wait->stack);
	text_unref(wait->peer);
	*wait = (struct open_wait){0};
}

void waits_clear(struct open_request *request)
{
	end_wait(&request->wait);
	transfers_clear(&request->transfers);
}

static struct text *peer_of(struct open_request *request, const struct off_cpu_record *record,
                            struct text *url_peer)
{
	switch (request->wait.meaning.peer) {
	case WAIT_PEER_SOCKET:
		return peer_of_socket(record->family, record->address, ntohs(record->port));
	case WAIT_PEER_URL:
		return text_ref(url_peer);
	case WAIT_PEER_CURL:
		return transfers_peers(&request->transfers, request->wait.meaning.name, record->polled);
	default:
		return NULL;
	}
}

static struct text *http_peer(struct record_text url)
{
	if ((url.length > 7 && strncasecmp(url.bytes, "http://", 7) == 0) ||
	    (url.length > 8 && strncasecmp(url.bytes, "https://", 8) == 0))
		return peer_of_url(url.bytes, url.length, url.cut);
	return NULL;
}

void waits_take_off_cpu(struct open_request *request, const struct off_cpu_record *record, size_t size)
{
	struct open_wait *wait = &request->wait;
	struct off_cpu_record padded = {0};

	if (size < sizeof(padded)) {
		record = memcpy(&padded, record, OFF_CPU_BYTES_MIN);
		size = sizeof(padded);
	}
	end_wait(wait);
	wait->start_ns = (int64_t)record->header.at_ns;
	wait->stack = stack_ref(open_request_stack(request, record->stack));
	if (record->in_call) {
		wait->call = request->last_call;
		if (wait->call && record->polled)
			wait->call->descriptor = record->descriptor;
		wait->meaning =
			(struct wait_meaning){.kind = TIME_db, .name = wait->stack->frames[0].function};
		return;
	}

	CLEANUP(text_unrefp)
	struct text *url_peer = http_peer(record_texts_next(&RECORD_TEXTS(record, size)));
	struct wait_signs signs = {wait->stack, record->syscall, record->family, ntohs(record->port),
	                           url_peer != NULL};
	wait->meaning = wait_meaning_of(&signs);
	wait->peer = peer_of(request, record, url_peer);
	if (wait->meaning.rows == WAIT_ROWS_NO)
		return;
	if (wait->meaning.peer == WAIT_PEER_SOCKET) {
		if (calls_on_socket(request, signs.port, record->descriptor, &wait->call))
			wait->meaning.kind = TIME_db;
	} else {
		wait->call = calls_only(request);
	}
}

static void add_span(struct open_request *request, struct span span, int64_t start_ns, int64_t end_ns)
{
	struct request *detail = request->detail;
	struct span *last = detail->span_count ? &detail->spans[detail->span_count - 1] : NULL;
	int64_t start_us = (start_ns - request->start_ns) / NS_PER_US;
	int64_t end_us = (end_ns - request->start_ns) / NS_PER_US;
	int64_t gaps_us = last ? request->span_gaps_us + start_us - last->start_us - last->duration_us : 0;

	if (last && last->source == SPAN_WAIT && last->kind == span.kind &&
	    last->stack->id == span.stack->id && text_id(last->peer) == text_id(span.peer) &&
	    gaps_us * GAP_PARTS <= end_us - last->start_us) {
		last->duration_us = end_us - last->start_us;
		request->span_gaps_us = gaps_us;
		return;
	}
	request->span_gaps_us = 0;
	span.source = SPAN_WAIT;
	text_ref(span.name);
	text_ref(span.peer);
	stack_ref(span.stack);
	open_request_add_span(request, span, start_ns, end_ns);
}

static void book_blocked(struct open_request *request, int64_t duration_ns)
{
	const struct open_wait *wait = &request->wait;
	struct open_call *call = wait->call;
	int64_t end_ns = wait->start_ns + duration_ns;

	request->blocked_ns[wait->meaning.kind] += duration_ns;
	profile_add_wait(request, wait->stack, duration_ns);

	/* A query's own span covers this. It grows here in case no answer comes, and for unbuffered rows. */
	if (call && call->connection) {
		if (end_ns > call->end_ns)
			call->end_ns = end_ns;
		return;
	}
	add_span(request,
	         (struct span){.kind = wait->meaning.kind,
	                       .name = wait->meaning.name,
	                       .peer = wait->peer,
	                       .stack = wait->stack},
	         wait->start_ns, end_ns);
}

static void book_runqueue(struct open_request *request, int64_t end_ns, int64_t duration_ns)
{
	struct assembler *assembler = request->assembler;
	struct stack *stack = request->wait.stack;

	/* A worker that was preempted had no chance to store its line. */
	profile_add_wait(request, symbols_variant(assembler->symbols, stack, STACK_IN_RUNQUEUE), duration_ns);
	if (duration_ns >= RUNQUEUE_SPAN_NS)
		add_span(request,
		         (struct span){
				 .kind = TIME_runqueue,
				 .name = assembler->texts.runqueue,
				 .stack = symbols_variant(assembler->symbols, stack, STACK_WITHOUT_LINE)},
		         end_ns - duration_ns, end_ns);
}

void waits_take_on_cpu(struct open_request *request, const struct on_cpu_record *record)
{
	struct open_wait *wait = &request->wait;

	if (!wait->start_ns)
		return;
	if (record->blocked_ns)
		book_blocked(request, (int64_t)record->blocked_ns);
	if (record->runqueue_ns)
		book_runqueue(request, (int64_t)record->header.at_ns, (int64_t)record->runqueue_ns);
	/* The web server took the CPU before PHP could note that it had answered. */
	if (strcmp(wait->meaning.name->chars, "fastcgi_finish_request") == 0)
		request->responded_ns = wait->start_ns + (int64_t)record->blocked_ns;
	end_wait(wait);
}

static void settle_budget(struct open_request *request, const struct end_record *end)
{
	int64_t *parts_ns = request->blocked_ns;
	int64_t classed_ns = 0;
	int64_t sum_ns = 0;

	/* The kernel's total also holds the waits whose records were lost, and whose kind is so unknown. */
	for (int kind = 0; kind < TIME_KIND_COUNT; kind++)
		classed_ns += parts_ns[kind];
	parts_ns[TIME_other] += (int64_t)end->blocked_ns - classed_ns;
	parts_ns[TIME_cpu] = (int64_t)end->cpu_ns;
	parts_ns[TIME_runqueue] = (int64_t)end->runqueue_ns;

	/* Rounded so that the parts' errors do not add up. */
	for (int kind = 0; kind < TIME_KIND_COUNT; kind++) {
		request->detail->time_us[kind] = (sum_ns + parts_ns[kind]) / NS_PER_US - sum_ns / NS_PER_US;
		sum_ns += parts_ns[kind];
	}
}

void waits_finish(struct open_request *request, const struct end_record *end)
{
	int64_t responded_ns = (int64_t)(end->responded_ns ? end->responded_ns : end->header.at_ns);

	if (request->responded_ns && request->responded_ns < responded_ns)
		responded_ns = request->responded_ns;
	request->detail->response_us = (responded_ns - request->start_ns) / NS_PER_US;
	if (request->detail->has_time)
		settle_budget(request, end);
}
