/* Round trips to a database. One lasts from its sending to the latest progress on its connection. */
#include "collector/naming/peers.h"
#include "collector/naming/sql.h"
#include "collector/requests/open_request.h"
#include "common/memory.h"

/* For each worker. Past this the one least recently used is forgotten, and runs with an unknown text. */
#define STATEMENTS_MAX 512
/* Past this a new text is unknown too. It leaves statements some room that no flood of stacks can take. */
#define ALIVE_WITH_STATEMENTS_BYTES_MAX (ALIVE_BYTES_MAX + (8 << 20))

struct statement {
	uint64_t key;
	struct text *text;
	UT_hash_handle hh;
};

static void forget_statement(struct worker *worker, struct statement *statement)
{
	HASH_DEL(worker->statements, statement);
	text_unref(statement->text);
	free(statement);
}

void calls_forget_statements(struct worker *worker)
{
	while (worker->statements)
		forget_statement(worker, worker->statements);
}

static struct statement *find_statement(struct worker *worker, uint64_t key)
{
	struct statement *statement;

	HASH_FIND(hh, worker->statements, &key, sizeof(key), statement);
	if (statement) {
		HASH_DEL(worker->statements, statement);
		HASH_ADD(hh, worker->statements, key, sizeof(key), statement);
	}
	return statement;
}

/* A prepared statement keeps no text of its own. Its key is used again, but only by being prepared again. */
static void remember_statement(struct worker *worker, uint64_t key, struct text *text)
{
	struct statement *statement = find_statement(worker, key);

	if (statement || HASH_COUNT(worker->statements) == STATEMENTS_MAX)
		forget_statement(worker, statement ? statement : worker->statements);
	statement = memory_new(sizeof(*statement));
	statement->key = key;
	statement->text = text_ref(text);
	HASH_ADD(hh, worker->statements, key, sizeof(key), statement);
}

static void settle(struct open_request *request, struct open_call *call)
{
	if (!call->connection)
		return;
	if (call->span.system)
		queries_add(request, &call->span, call->end_ns - call->start_ns);
	open_request_add_span(request, call->span, call->start_ns, call->end_ns);
	*call = (struct open_call){0};
}

void calls_settle_all(struct open_request *request)
{
	for (int i = 0; i < OPEN_CALLS_MAX; i++)
		settle(request, &request->calls[i]);
	request->last_call = NULL;
}

void calls_settle_quiet(struct open_request *request, int64_t since_ns)
{
	for (struct open_call *call = request->calls; call < request->calls + OPEN_CALLS_MAX; call++) {
		if (call->end_ns < since_ns && call != request->wait.call)
			settle(request, call);
	}
}

bool calls_on_socket(struct open_request *request, int port, uint32_t descriptor, struct open_call **ret)
{
	struct open_call *unknown = NULL;
	int unknown_count = 0;
	bool found = false;

	*ret = NULL;
	for (struct open_call *call = request->calls; call < request->calls + OPEN_CALLS_MAX; call++) {
		const struct text *peer = call->span.peer;

		if (port ? !peer_has_port(peer, port) : !peer || strchr(peer->chars, ':'))
			continue;
		found = true;
		if (!call->descriptor) {
			unknown = call;
			unknown_count++;
		} else if (call->descriptor == descriptor && (!*ret || call->start_ns > (*ret)->start_ns)) {
			*ret = call;
		}
	}
	if (!*ret && unknown_count == 1)
		*ret = unknown;
	return found;
}

struct open_call *calls_only(struct open_request *request)
{
	for (struct open_call *call = request->calls; call < request->calls + OPEN_CALLS_MAX; call++) {
		if (call->connection && call != request->last_call)
			return NULL;
	}
	return request->last_call;
}

/* The connection's own place, or else the one that has been still for longest. */
static struct open_call *place_for(struct open_request *request, uint64_t connection)
{
	struct open_call *stillest = &request->calls[0];

	for (struct open_call *call = request->calls; call < request->calls + OPEN_CALLS_MAX; call++) {
		if (call->connection == connection)
			return call;
		if (call->end_ns < stillest->end_ns)
			stillest = call;
	}
	return stillest;
}

static struct text *normalized(struct assembler *assembler, const struct call_record *record,
                               struct record_text sql)
{
	char buffer[STATEMENT_BYTES_MAX];
	char text[SQL_TEXT_SIZE];

	if (!remote_complete(&(struct remote){assembler->config.targets, &record->header}, &sql, buffer,
	                     sizeof(buffer)))
		return text_ref(assembler->texts.unknown);

	enum sql_dialect dialect = record->system == CALL_MYSQL ? SQL_MYSQL : SQL_POSTGRESQL;
	uint64_t key = recent_key(assembler->recent, dialect << 1 | sql.cut, sql.bytes, sql.length);
	struct text *known = recent_text(assembler->recent, key);
	if (known)
		return known;
	if (model_shared_bytes() >= ALIVE_WITH_STATEMENTS_BYTES_MAX) {
		assembler->config.losses->counts[LOSS_names_full]++;
		return text_ref(assembler->texts.unknown);
	}

	size_t length = sql_normalize(dialect, sql.bytes, sql.length, sql.cut, text);
	return recent_keep_text(assembler->recent, key, text_new(text, length));
}

static struct text *peer_of_call(struct recent *recent, const struct call_record *record,
                                 struct record_text host, struct record_text port)
{
	uint64_t key = recent_key(recent, recent_key(recent, record->system, port.bytes, port.length),
	                          host.bytes, host.length);
	struct text *known = recent_text(recent, key);

	if (known)
		return known;
	if (record->system == CALL_MYSQL)
		return recent_keep_text(recent, key, peer_of_mysql(host.bytes, host.length));
	return recent_keep_text(recent, key,
	                        peer_of_postgresql(host.bytes, host.length, port.bytes, port.length));
}

static struct text *name_call(struct worker *worker, const struct call_record *record, struct record_text sql)
{
	struct assembler *assembler = worker->request->assembler;

	if (record->action == CALL_CONNECT)
		return text_ref(assembler->texts.connect);
	if (record->action == CALL_QUERY)
		return normalized(assembler, record, sql);
	if (record->action == CALL_EXECUTE) {
		const struct statement *statement = find_statement(worker, record->statement);

		return text_ref(statement ? statement->text : assembler->texts.unknown);
	}

	CLEANUP(text_unrefp) struct text *text = normalized(assembler, record, sql);
	CLEANUP(freep) char *name = memory_printf("prepare: %s", text->chars);
	remember_statement(worker, record->statement, text);
	return text_from(name);
}

void calls_take_call(struct worker *worker, const struct call_record *record, size_t size)
{
	struct open_request *request = worker->request;
	struct record_texts texts = RECORD_TEXTS(record, size);
	struct record_text host = record_texts_next(&texts);
	struct record_text port = record_texts_next(&texts);
	bool runs_statement = record->action == CALL_QUERY || record->action == CALL_EXECUTE;

	if (!record->same_peer) {
		text_unref(request->last_peer);
		request->last_peer = peer_of_call(request->assembler->recent, record, host, port);
	}
	/* A statement without a connection sends nothing. */
	if (!record->connection || record->system > CALL_POSTGRESQL)
		return;

	struct open_call *call = request->last_call = place_for(request, record->connection);
	bool same_socket = call->connection == record->connection && record->action != CALL_CONNECT;
	uint32_t descriptor = same_socket ? call->descriptor : 0;

	settle(request, call);
	call->connection = record->connection;
	call->descriptor = descriptor;
	call->start_ns = call->end_ns = (int64_t)record->header.at_ns;
	call->span = (struct span){
		.kind = TIME_db,
		.source = SPAN_CALL,
		.name = name_call(worker, record, record_texts_next(&texts)),
		.system = runs_statement ? text_ref(request->assembler->texts.systems[record->system]) : NULL,
		.peer = text_ref(request->last_peer),
		.stack = stack_ref(open_request_stack(request, record->stack)),
	};
}

void calls_take_progress(struct open_request *request, const struct progress_record *record)
{
	struct open_call *call = place_for(request, record->connection);

	if (call->connection && call->connection == record->connection)
		call->end_ns = (int64_t)record->header.at_ns;
}
