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
	const char *content_type;
	void (*write)(FILE *out, const struct profile_document *document);
};

/* NULL if there is none of that name. */
const struct profile_format *profile_format_find(const char *name);
/* "json, folded, svg", for messages. The caller frees it. */
char *profile_format_names(void);

const char *profile_kind_name(enum profile_kind kind);
const char *profile_kind_unit(enum profile_kind kind);

void profile_write_json(FILE *out, const struct profile_document *document);
void profile_write_folded(FILE *out, const struct profile_document *document);
void profile_write_svg(FILE *out, const struct profile_document *document);
