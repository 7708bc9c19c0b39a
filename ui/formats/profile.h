/* The formats that a profile can be written in. They know nothing of HTTP. */
#pragma once

#include <stdio.h>

#include "ui/formats/call_tree.h"

struct profile_document {
	const struct profile *profile;
	enum profile_kind kind;
	const char *title; /* what it is a profile of; may come from outsiders */
	bool lossy;
};

struct profile_format {
	const char *name;
	const char *extension; /* with its dot */
	const char *content_type;
	/* A failure to write shows in ferror(). */
	void (*write)(FILE *out, const struct profile_document *document);
	/* The Content-Security-Policy to serve it with, or NULL if it needs none of its own. */
	const char *security_policy;
};

/* NULL if there is none of that name. */
const struct profile_format *profile_format_find(const char *name);
/* By the longest extension that the path ends in, in any case. NULL if there is none. */
const struct profile_format *profile_format_for_path(const char *path);
/* "json, folded, ..." and ".json, .folded, ...", for messages. The caller frees them. */
char *profile_format_names(void);
char *profile_format_extensions(void);

/* The title, the kind and any loss, as one line of valid text. The caller frees it. */
char *profile_caption(const struct profile_document *document);

const char *profile_kind_name(enum profile_kind kind);
const char *profile_kind_unit(enum profile_kind kind);

extern const char profile_svg_security_policy[];

void profile_write_json(FILE *out, const struct profile_document *document);
void profile_write_folded(FILE *out, const struct profile_document *document);
void profile_write_svg(FILE *out, const struct profile_document *document);
void profile_write_pprof(FILE *out, const struct profile_document *document);
void profile_write_speedscope(FILE *out, const struct profile_document *document);
