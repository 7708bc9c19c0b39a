/* Deep traces: the collector starts them and knows those that wait, and the store has those that are done. */
#include <errno.h>
#include <string.h>

#include "common/memory.h"
#include "ui/api/params.h"
#include "ui/formats/trace.h"

static const struct trace_format {
	const char *name;
	void (*write)(FILE *out, const struct trace_document *document);
} formats[] = {
	{"json", trace_write_json},
	{"slices", trace_write_slices},
	{"chrome", trace_write_chrome},
};

/* An empty body stands for an empty object. */
static int read_body(struct call *call, json_t **ret)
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

static int ask(struct call *call, const char *question, json_t *details, json_t **ret)
{
	int error = link_client_ask_with(call->api->link, question, details, ret);

	if (error == -ENOTCONN)
		return http_reply_error(call->reply, HTTP_UNAVAILABLE,
		                        "traces need a collector: ask the server of 'phpapm run'");
	if (error == -EMSGSIZE)
		return http_reply_error(call->reply, HTTP_CONTENT_TOO_LARGE,
		                        "the request's body is too long");
	if (error)
		return api_refuse_stalled(call->reply);

	const char *refusal = json_string_value(json_object_get(*ret, "error"));
	if (refusal)
		return http_reply_error(call->reply, json_integer_value(json_object_get(*ret, "status")),
		                        "%s", refusal);
	return 0;
}

static int pass_on(struct call *call, const char *question)
{
	json_auto_t *details = NULL;
	json_auto_t *answer = NULL;
	int error = strcmp(call->request->method, "GET") == 0 ? 0 : read_body(call, &details);

	if (!error)
		error = ask(call, question, details, &answer);
	if (!error)
		http_reply_json(call->reply, TAKE(answer));
	return error;
}

int api_start_trace(struct call *call)
{
	return pass_on(call, "start_trace");
}

int api_tracing(struct call *call)
{
	return pass_on(call, "tracing");
}

static int refuse_unknown(struct call *call)
{
	return http_reply_error(call->reply, HTTP_NOT_FOUND,
	                        "there is no trace \"%.100s\", or it is no longer kept", call->path_id);
}

static int write_unfinished(struct call *call, const struct trace_format *format)
{
	json_auto_t *details = json_pack("{s:s}", "id", call->path_id);
	json_auto_t *answer = NULL;
	int error = link_client_ask_with(call->api->link, "trace_state", details, &answer);
	const char *state = json_string_value(json_object_get(answer, "state"));

	if (error && error != -ENOTCONN)
		return api_refuse_stalled(call->reply);
	if (!state)
		return refuse_unknown(call);
	if (format != &formats[0])
		return http_reply_error(call->reply, HTTP_CONFLICT,
		                        "that trace is %s, so it has no calls to give", state);
	http_reply_json(call->reply,
	                json_pack("{s:s, s:s, s:n, s:n, s:[], s:n}", "id", call->path_id, "state", state,
	                          "request_id", "complete", "functions", "tree"));
	return 0;
}

static int write_done(struct call *call, const struct trace_format *format, const struct request *request)
{
	CLEANUP(freep) struct slice *slices = NULL;
	size_t count;

	if (!request->trace)
		return refuse_unknown(call);
	if (trace_slices(request->trace, &slices, &count) < 0)
		return http_reply_error(call->reply, HTTP_INTERNAL_ERROR,
		                        "that trace is damaged in the database");
	format->write(call_output(call, "application/json"),
	              &(struct trace_document){request, slices, count});
	return 0;
}

int api_trace(struct call *call)
{
	const char *name = param_text(call, "format");
	const struct trace_format *format = formats;
	struct request *request = NULL;
	uint64_t id;

	while (name && strcmp(name, format->name) != 0) {
		if (++format == formats + ARRAY_LENGTH(formats))
			return param_refuse(call, "format", "json, slices or chrome");
	}
	if (!id_parse(call->path_id, &id))
		return refuse_unknown(call);

	int error = reader_request(call->reader, id, call->filter.deadline_ns, &request);
	if (error == -ENOENT) {
		reader_pool_return(call->api->readers, TAKE(call->reader));
		return write_unfinished(call, format);
	}
	error = error ? call_check_read(call, error) : write_done(call, format, request);
	request_free(request);
	return error;
}
