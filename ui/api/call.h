/* What a route's handler works with. A function here that fails has put the error in the reply. */
#pragma once

#include "ui/api/api.h"
#include "ui/formats/json.h"

struct call {
	const struct api *api;
	const struct http_request *request;
	struct http_reply *reply;
	const char *path_id; /* the ID of requests/ID */
	int64_t now_unix_us;
	struct filter filter; /* the common parameters */
	struct reader *reader;

	/* Private: the answer so far. */
	FILE *out;
	char *body;
	size_t body_bytes;
};

/* The handlers. Each replies itself, or writes to call_output(). */
int api_endpoints(struct call *call);
int api_queries(struct call *call);
int api_services(struct call *call);
int api_pods(struct call *call);
int api_nodes(struct call *call);
int api_requests(struct call *call);
int api_request(struct call *call);
int api_profile(struct call *call);
int api_timeseries(struct call *call);
int api_histogram(struct call *call);
int api_findings(struct call *call);
int api_errors(struct call *call);
int api_pools(struct call *call);
int api_live(struct call *call);
int api_targets(struct call *call);
int api_status(struct call *call);
int api_start_trace(struct call *call);
int api_cancel_trace(struct call *call);
int api_trace(struct call *call);
int api_tracing(struct call *call);

/* Replies that the collector does not answer. */
int api_refuse_stalled(struct http_reply *reply);

/* Sets call->reader, until the handler returns. The table of routes does this for most. */
int call_take_reader(struct call *call);
/* Gives it back early, before a wait for something else. */
void call_return_reader(struct call *call);
/* Passes a reader's result on, and explains a failure to the client. */
int call_check_read(struct call *call, int error);
/* The same for a read of the one request `id`. */
int call_check_request_read(struct call *call, int error, const char *id);

/* As reader_request(), and `id` may also be a trace's shared one (trace_ids.h). It makes no reply. */
int call_read_request(struct call *call, uint64_t id, struct request **ret);

/* The request's body, an object. An empty body stands for an empty object. */
int call_read_body(struct call *call, json_t **ret);

/* Whether anything was lost in the range. */
int call_is_lossy(struct call *call, bool *ret);

/* Where to write an answer of this type. */
FILE *call_output(struct call *call, const char *content_type);
/* Begins an answer with `members`, which it takes over, and the range: from, to and lossy. */
int call_begin_json(struct call *call, json_t *members, struct json_writer *ret);
/* Begins an answer whose subject is the list `name`. */
int call_begin_list(struct call *call, const char *name, bool truncated, struct json_writer *ret);

/* Returns the reader, and makes the output the reply unless `error` is set. */
void call_finish(struct call *call, int error);
