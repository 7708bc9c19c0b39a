#include "ui/api/call.h"

#include <errno.h>
#include <string.h>

#include "common/memory.h"
#include "storage/trace.h"
#include "ui/api/trace_ids.h"

/* An answer is held whole until it is sent. Only thousands of very deep stacks get here; they get 503. */
#define ANSWER_MIB_MAX 32

int call_take_reader(struct call *call)
{
	if (!call->api->readers)
		return http_reply_error(call->reply, HTTP_UNAVAILABLE,
		                        "the collector cannot open its database: its status says why");
	call->reader = reader_pool_take(call->api->readers, call->filter.deadline_ns);
	if (!call->reader)
		return http_reply_error(call->reply, HTTP_UNAVAILABLE,
		                        "the server is busy with other queries: try again shortly");
	return 0;
}

void call_return_reader(struct call *call)
{
	reader_pool_return(call->api->readers, TAKE(call->reader));
}

int call_check_read(struct call *call, int error)
{
	if (!error)
		return 0;
	/* Those words name ClickHouse, and the remedy. */
	if (api_is_fleet(call->api))
		return http_reply_error(call->reply, HTTP_UNAVAILABLE, "%s", reader_error(call->reader));
	if (error == -EUCLEAN)
		api_suspect_store(call->api);
	if (error == -ETIMEDOUT)
		return http_reply_error(call->reply, HTTP_UNAVAILABLE,
		                        "the query took too long: choose a shorter range, or one service");
	return http_reply_error(call->reply, error == -EBUSY ? HTTP_UNAVAILABLE : HTTP_INTERNAL_ERROR,
	                        "the database could not be read: %s", reader_error(call->reader));
}

int call_check_request_read(struct call *call, int error, const char *id)
{
	if (error == -ENOENT)
		return http_reply_error(call->reply, HTTP_NOT_FOUND,
		                        "there is no request \"%.40s\": its detail may have expired", id);
	return call_check_read(call, error);
}

int call_read_request(struct call *call, uint64_t id, struct request **ret)
{
	int error = reader_request(call->reader, id, call->filter.deadline_ns, ret);

	for (uint64_t own = id + 1; error == -ENOENT && trace_id_stands_for(id, own); own++) {
		error = reader_request(call->reader, own, call->filter.deadline_ns, ret);
		if (!error && (!(*ret)->trace || (*ret)->trace->trigger != TRIGGER_ON_DEMAND)) {
			request_free(TAKE(*ret));
			error = -ENOENT;
		}
	}
	return error;
}

int call_read_body(struct call *call, json_t **ret)
{
	const struct http_request *request = call->request;
	json_error_t error = {0};

	*ret = request->body_bytes ? json_loadb(request->body, request->body_bytes, 0, &error)
	                           : json_object();
	if (json_is_object(*ret))
		return 0;
	return http_reply_error(call->reply, HTTP_BAD_REQUEST, "the body must be a JSON object (%s)",
	                        *ret ? "it is a list" : error.text);
}

int call_is_lossy(struct call *call, bool *ret)
{
	/* Only `status` is answered without a database. */
	*ret = true;
	if (!call->reader)
		return 0;

	CLEANUP(result_freep) struct loss_list *losses = NULL;
	int error = call_check_read(call, reader_losses(call->reader, &call->filter, &losses));

	*ret = !error && losses->count > 0;
	return error;
}

/* Unlike open_memstream(), this has a cap, and realloc() moves a large block's pages without a copy. */
static ssize_t append_to_body(void *context, const char *bytes, size_t length)
{
	struct call *call = context;

	if (call->body_bytes + length > (size_t)ANSWER_MIB_MAX << 20)
		return 0;
	call->body = memory_resize(call->body, call->body_bytes + length, 1);
	memcpy(call->body + call->body_bytes, bytes, length);
	call->body_bytes += length;
	return length;
}

FILE *call_output(struct call *call, const char *content_type)
{
	call->reply->content_type = content_type;
	call->out = fopencookie(call, "w", (cookie_io_functions_t){.write = append_to_body});
	if (!call->out)
		abort(); /* out of memory: see common/memory.h */
	return call->out;
}

int call_begin_json(struct call *call, json_t *members, struct json_writer *ret)
{
	bool lossy;
	int error = call_is_lossy(call, &lossy);

	if (error) {
		json_decref(members);
		return error;
	}
	json_object_set_new(members, "from", json_from_time(call->filter.from_unix_us));
	json_object_set_new(members, "to", json_from_time(call->filter.to_unix_us));
	json_object_set_new(members, "lossy", json_boolean(lossy));
	*ret = json_writer_begin(call_output(call, "application/json"), members);
	return 0;
}

int call_begin_list(struct call *call, const char *name, bool truncated, struct json_writer *ret)
{
	int error = call_begin_json(call, json_pack("{s:b}", "truncated", truncated), ret);

	if (!error)
		json_writer_list(ret, name);
	return error;
}

void call_finish(struct call *call, int error)
{
	call_return_reader(call);
	if (!call->out)
		return;
	if (fflush(call->out) != 0 || ferror(call->out))
		error = http_reply_error(
			call->reply, HTTP_UNAVAILABLE,
			"the answer is over %d MiB: narrow it with a filter or with \"limit\"",
			ANSWER_MIB_MAX);
	fclose(call->out);
	if (error)
		free(call->body);
	else
		http_reply_body(call->reply, call->reply->content_type, call->body, call->body_bytes);
}
