#include "ui/top/functions.h"

#include <sys/param.h>

#include "common/memory.h"
#include "ui/top/values.h"

/* A frame of the profile: one line of a function. */
struct place {
	json_t *frame;
	json_t *row;  /* its function's */
	size_t first; /* the first frame of the same function */
	size_t open;  /* in the first: how often the function is on the walk's path */
	char *words;  /* made when it is first needed */
};

struct node {
	json_int_t parent;
	struct place *place;
	double self;
	double total;
};

static void add(json_t *object, const char *name, double amount)
{
	json_object_set_new(object, name, json_real(member_number(object, name) + amount));
}

static struct place *make_places(json_t *frames, json_t *rows)
{
	struct place *places = memory_resize(NULL, json_array_size(frames) + 1, sizeof(*places));
	json_auto_t *firsts = json_object();
	json_t *frame;
	size_t i;

	json_array_foreach(frames, i, frame) {
		const char *name = member_text(frame, "function");
		const json_t *known = json_object_get(firsts, name);

		places[i] = (struct place){.frame = frame,
		                           .first = known ? (size_t)json_integer_value(known) : i};
		if (known) {
			places[i].row = places[places[i].first].row;
			continue;
		}
		places[i].row = json_pack("{s:s, s:s, s:O?, s:f, s:f, s:{}, s:{}}", "key", name, "function",
		                          name, "file", json_object_get(frame, "file"), "self", 0.0, "total",
		                          0.0, "lines", "callers");
		json_array_append_new(rows, places[i].row);
		json_object_set_new(firsts, name, json_integer((json_int_t)i));
	}
	return places;
}

/* Returns how many there are before any that is malformed. */
static size_t read_nodes(json_t *list, struct place *places, size_t place_count, struct node *nodes)
{
	size_t count = 0;

	for (; count < json_array_size(list); count++) {
		struct node *node = &nodes[count];
		json_int_t frame;

		if (json_unpack(json_array_get(list, count), "[I, I, F]", &node->parent, &frame,
		                &node->self) < 0 ||
		    node->parent >= (json_int_t)count || frame < 0 || (size_t)frame >= place_count)
			break;
		node->place = &places[frame];
		node->total = node->self;
	}
	for (size_t i = count; i-- > 0;) {
		if (nodes[i].parent >= 0)
			nodes[nodes[i].parent].total += nodes[i].total;
	}
	return count;
}

static const char *words_of(struct place *place)
{
	if (!place->words)
		place->words = frame_words(place->frame);
	return place->words;
}

static void add_outermost_call(const struct node *node, const struct node *parent)
{
	const struct place *place = node->place;
	struct words line = member_words(place->frame, "line", VALUE_COUNT);

	add(place->row, "total", node->total);
	if (member_number(place->frame, "line") > 0) {
		CLEANUP(freep)
		char *name = memory_printf("%s:%s", member_text(place->frame, "file"), line.chars);

		add(json_object_get(place->row, "lines"), name, node->total);
	}
	if (parent)
		add(json_object_get(place->row, "callers"), words_of(parent->place), node->total);
}

json_t *functions_from_profile(json_t *profile)
{
	json_t *frames = json_object_get(profile, "frames");
	json_t *list = json_object_get(profile, "nodes");
	json_t *rows = json_array();
	CLEANUP(freep) struct place *places = make_places(frames, rows);
	CLEANUP(freep) struct node *nodes = memory_resize(NULL, json_array_size(list) + 1, sizeof(*nodes));
	size_t count = read_nodes(list, places, json_array_size(frames), nodes);

	/* The nodes come depth first. A function that recurses counts once, where it is outermost. */
	for (size_t i = 0; i < count; i++) {
		const struct node *node = &nodes[i];

		for (json_int_t left = (json_int_t)i - 1; left > MAX(node->parent, -1);
		     left = nodes[left].parent)
			places[nodes[left].place->first].open--;
		if (places[node->place->first].open++ == 0)
			add_outermost_call(node, node->parent < 0 ? NULL : &nodes[node->parent]);
		if (node->self > 0)
			add(node->place->row, "self", node->self);
	}
	for (size_t i = 0; i < json_array_size(frames); i++)
		free(places[i].words);
	return rows;
}
