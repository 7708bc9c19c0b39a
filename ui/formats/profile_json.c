/* The call tree by line, as a list of nodes that point into a list of frames. */
#include <uthash.h>

#include "common/memory.h"
#include "ui/formats/json.h"
#include "ui/formats/profile.h"

struct frame_key {
	uint64_t function;
	uint64_t file;
	uint64_t line;
};

struct numbered_frame {
	struct frame_key key;
	struct frame frame;
	json_int_t number;
	UT_hash_handle hh;
};

struct output {
	struct json_writer writer;
	struct numbered_frame *frames; /* iterates in the order of their numbers */
};

static json_int_t number_frame(struct output *output, const struct frame *frame)
{
	struct frame_key key = {text_id(frame->function), text_id(frame->file), frame->line};
	unsigned hash = key.function ^ key.file ^ key.line;
	struct numbered_frame *entry;

	HASH_FIND_BYHASHVALUE(hh, output->frames, &key, sizeof(key), hash, entry);
	if (entry)
		return entry->number;
	entry = memory_new(sizeof(*entry));
	entry->key = key;
	entry->frame = (struct frame){text_ref(frame->function), text_ref(frame->file), frame->line};
	entry->number = HASH_COUNT(output->frames);
	HASH_ADD_BYHASHVALUE(hh, output->frames, key, sizeof(key), hash, entry);
	return entry->number;
}

static bool write_node(void *context, const struct call_node *node)
{
	struct output *output = context;

	json_writer_row(&output->writer,
	                json_pack("[I, I, I]", (json_int_t)node->parent, number_frame(output, node->frame),
	                          (json_int_t)node->self));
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
	struct numbered_frame *entry;
	struct numbered_frame *next;

	json_writer_list(&output.writer, "nodes");
	call_tree_walk(document->profile, document->kind, GROUP_BY_LINE, write_node, &output);
	json_writer_list(&output.writer, "frames");
	HASH_ITER(hh, output.frames, entry, next) {
		json_writer_row(&output.writer, json_from_frame(&entry->frame));
		HASH_DEL(output.frames, entry);
		text_unref(entry->frame.function);
		text_unref(entry->frame.file);
		free(entry);
	}
	json_writer_end(&output.writer);
}
