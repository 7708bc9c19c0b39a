/* What the answers about a trace have in common, on one node and on a central server. */
#pragma once

#include "ui/api/call.h"
#include "ui/formats/trace.h"

struct trace_format {
	const char *name;
	void (*write)(FILE *out, const struct trace_document *document);
};

/* Reads the id in the path, and the parameter "format". */
int trace_read_question(struct call *call, uint64_t *ret_id, const struct trace_format **ret_format);
bool trace_format_is_plain(const struct trace_format *format);

/* Answers from the store. Returns -ENOENT, with no reply made and no reader held, if it is not there. */
int trace_answer_stored(struct call *call, uint64_t id, const struct trace_format *format);
/* `state` is "waiting" or "expired". Takes over `more`, an object of further members or NULL. */
int trace_answer_unfinished(struct call *call, const struct trace_format *format, const char *state,
                            json_t *more);
int trace_refuse_unknown(struct call *call);
