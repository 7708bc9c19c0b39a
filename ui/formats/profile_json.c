/* The call tree by line, as a list of nodes that point into a list of frames. */
#include "common/memory.h"
#include "ui/formats/frame_table.h"
#include "ui/formats/json.h"
#include "ui/formats/profile.h"

struct output {
	struct json_writer writer;
	struct frame_table frames;
};

static bool write_node(void *context, const struct call_node *node)
{
	struct output *output = context;
	int64_t row[] = {node->parent, (int64_t)frame_table_number(&output->frames, *node->frame),
	                 node->self};

	json_writer_integers(&output->writer, row, ARRAY_LENGTH(row));
	return true;
}

static json_t *describe(const struct profile_document *document)
{
	const struct profile *profile = document->profile;
	json_t *members = json_object();

	json_object_set_new(members, "kind", json_string(profile_kind_name(document->kind)));
	json_object_set_new(members, "unit", json_string(profile_kind_unit(document->kind)));
	json_object_set_new(members, "total", json_integer(call_tree_total(profile, document->kind)));
	json_object_set_new(members, "request_count", json_integer(profile->request_count));
	json_object_set_new(members, "truncated", json_boolean(profile->truncated));
	json_object_set_new(members, "lossy", json_boolean(document->lossy));
	return members;
}

void profile_write_json(FILE *out, const struct profile_document *document)
{
	struct output output = {.writer = json_writer_begin(out, describe(document))};

	json_writer_list(&output.writer, "nodes");
	call_tree_walk(document->profile, document->kind, GROUP_BY_LINE, write_node, &output);
	json_writer_list(&output.writer, "frames");
	for (size_t i = 0; i < output.frames.count; i++)
		json_writer_row(&output.writer, json_from_frame(&output.frames.frames[i]));
	json_writer_end(&output.writer);
	frame_table_clear(&output.frames);
}
