/* One line for each stack: its functions from the outermost on, joined by semicolons, then its weight. */
#include <inttypes.h>

#include "ui/formats/profile.h"

/* The format has no escapes. Texts hold no line breaks, but a file's name can hold a semicolon. */
static void write_name(FILE *out, const char *name)
{
	for (; *name; name++)
		fputc(*name == ';' ? ',' : *name, out);
}

static bool write_line(void *out, const struct call_node *node)
{
	if (!node->self)
		return true;
	for (uint32_t depth = 0; depth <= node->depth; depth++) {
		if (depth)
			fputc(';', out);
		write_name(out, outer_frame(node->stack, depth)->function->chars);
	}
	fprintf(out, " %" PRId64 "\n", node->self);
	return true;
}

void profile_write_folded(FILE *out, const struct profile_document *document)
{
	call_tree_walk(document->profile, document->kind, GROUP_BY_FUNCTION, write_line, out);
}
