/* The formats that a trace can be written in. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "storage/trace.h"

struct trace_document {
	const struct request *request; /* with its trace */
	const struct slice *slices;
	size_t slice_count;
};

/* What is known of a request's trace without its slices; null if it has none. */
json_t *trace_summary_json(const struct request *request);

/* The summary, with the sums by function and the call tree. */
void trace_write_json(FILE *out, const struct trace_document *document);
/* The summary, with every slice, in columns. */
void trace_write_slices(FILE *out, const struct trace_document *document);
/* Chrome's trace event format, which Perfetto opens. */
void trace_write_chrome(FILE *out, const struct trace_document *document);
