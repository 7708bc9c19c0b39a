/*
 * Each service has a tree with a node per step of a name, and the method as the leaf. A node whose
 * children are many and seldom used collapses: from then on only its established children keep their
 * spelling, and all other values lead to the child {param}.
 *
 * Nodes are never removed, so no traffic can push out a name, and the caps bound all names ever given.
 * A scan can use up the ordinary room. It cannot touch the reserve, which takes a name only once that
 * very name keeps coming back; the same test lets a value out of a collapsed position.
 */
#include "collector/naming/name_tree.h"

#include <string.h>
#include <uthash.h>
#include <xxhash.h>

#include "collector/naming/ascii.h"
#include "common/memory.h"

/* Services can be scripts, of which there is no end. Later ones get no names. */
#define SERVICES_MAX 512

/* Ordinary room; the reserve is as large again. Later names are refused. A node takes about 150 bytes. */
#define NAMES_PER_SERVICE 1000
#define NODES_PER_SERVICE 5000
#define NODES_IN_ALL 30000

/* Requests that establish a value, if they come before its position collapses. */
#define HITS_TO_ESTABLISH 3

/* A position collapses past this many values that are not established, or this many in all. */
#define RARE_VALUES_MAX 80
#define VALUES_MAX 256

/* A value keeps coming back if seen STREAK_LENGTH times, each within STREAK_WINDOW others of the last. */
#define STREAK_LENGTH 10
#define STREAK_WINDOW 100

/* Values let out of one position, from each kind of room. Later ones stay {param}, however popular. */
#define PROMOTIONS_MAX 100

#define PARAMETER "{param}"

/* Every step may grow into a parameter, and the method goes in front. */
#define NAME_SIZE (NAME_LENGTH_MAX + NAME_STEPS_MAX * sizeof(PARAMETER) + 32)

enum room {
	ROOM_ORDINARY,
	ROOM_RESERVE,
	ROOM_COUNT,
};

struct streaks {
	uint32_t keys[STREAK_WINDOW];
	uint8_t lengths[STREAK_WINDOW];
	uint8_t next;
};

struct collapse {
	struct streaks steps; /* of values with more after them, as in /shop/ANYTHING */
	struct streaks names;
	unsigned promotions[ROOM_COUNT];
};

struct node {
	UT_hash_handle hh;
	uint64_t key;
	struct node *parent;
	struct node *first_child;
	struct node *next_sibling;
	struct collapse *collapse; /* NULL until it collapses */
	struct text *name;         /* of a leaf */
	uint16_t values;           /* children that clients chose */
	uint16_t rare_values;
	uint16_t length;
	uint8_t hits; /* up to HITS_TO_ESTABLISH */
	bool fixed;
	bool reported; /* it will be back after a restart */
	char step[];
};

struct service {
	UT_hash_handle hh;
	uint64_t id;
	struct text *name;
	struct node *root;
	size_t node_count;
	size_t name_count;
	struct streaks refused;
};

struct name_tree {
	struct service *services;
	struct node *nodes; /* of all services, by a hash of the way to each */
	endpoint_learned_fn *learned;
	void *context;
};

/* One descent from the root. */
struct walk {
	struct name_tree *tree;
	struct service *service;
	const struct name_draft *draft;
	enum room room;
	struct node *node;      /* the deepest that exists */
	size_t depth;           /* the steps that lead to it */
	struct node *collapsed; /* the first at which a value became a parameter */
	size_t collapsed_depth;
	struct name_step taken[NAME_STEPS_MAX];
};

/* Whether the key keeps coming back. */
static bool streaks_add(struct streaks *streaks, uint64_t hash)
{
	uint32_t key = (uint32_t)hash;
	uint8_t length = 0;

	for (size_t i = 0; i < STREAK_WINDOW; i++)
		if (streaks->keys[i] == key && streaks->lengths[i] > length)
			length = streaks->lengths[i];
	if (length < STREAK_LENGTH)
		length++;
	streaks->keys[streaks->next] = key;
	streaks->lengths[streaks->next] = length;
	streaks->next = (streaks->next + 1) % STREAK_WINDOW;
	return length == STREAK_LENGTH;
}

static uint64_t step_key(uint64_t parent_key, const struct name_step *step)
{
	return XXH3_64bits_withSeed(step->text, step->length, parent_key);
}

static uint64_t draft_key(const struct name_draft *draft)
{
	uint64_t key = draft->method->id;

	for (size_t i = 0; i < draft->step_count; i++)
		key = step_key(key, &draft->steps[i]);
	return key;
}

static struct name_step parameter_for(const struct name_step *step)
{
	const char *text = step->text[0] == '=' ? "=" PARAMETER : "/" PARAMETER;

	return (struct name_step){text, strlen(text), true};
}

static struct name_step method_step(const struct name_draft *draft)
{
	return (struct name_step){draft->method->chars, draft->method->length, true};
}

static struct node *find_child(const struct name_tree *tree, const struct node *parent,
                               const struct name_step *step)
{
	uint64_t key = step_key(parent->key, step);
	struct node *node;

	HASH_FIND_BYHASHVALUE(hh, tree->nodes, &key, sizeof(key), (unsigned)key, node);
	return node;
}

static struct node *add_node(struct name_tree *tree, struct service *service, struct node *parent,
                             const struct name_step *step)
{
	struct node *node = memory_new(sizeof(*node) + step->length);

	node->key = step_key(parent ? parent->key : service->id, step);
	node->parent = parent;
	node->fixed = step->fixed;
	node->length = step->length;
	memcpy(node->step, step->text, step->length);
	HASH_ADD_BYHASHVALUE(hh, tree->nodes, key, sizeof(node->key), (unsigned)node->key, node);
	service->node_count++;
	if (parent) {
		node->next_sibling = parent->first_child;
		parent->first_child = node;
		parent->values += !step->fixed;
		parent->rare_values += !step->fixed;
	}
	return node;
}

static bool has_room(const struct name_tree *tree, const struct service *service, enum room room,
                     size_t nodes)
{
	size_t shares = room == ROOM_RESERVE ? 2 : 1;

	return service->name_count < shares * NAMES_PER_SERVICE &&
	       service->node_count + nodes <= shares * NODES_PER_SERVICE &&
	       HASH_COUNT(tree->nodes) + nodes <= shares * NODES_IN_ALL;
}

static struct service *find_service(struct name_tree *tree, struct text *name, bool add)
{
	uint64_t id = text_id(name);
	struct service *service;

	HASH_FIND(hh, tree->services, &id, sizeof(id), service);
	if (service || !add || HASH_COUNT(tree->services) == SERVICES_MAX)
		return service;
	service = memory_new(sizeof(*service));
	service->id = id;
	service->name = text_ref(name);
	service->root = add_node(tree, service, NULL, &(struct name_step){"", 0, true});
	HASH_ADD(hh, tree->services, id, sizeof(service->id), service);
	return service;
}

static bool is_established(const struct node *node)
{
	return node && node->hits == HITS_TO_ESTABLISH;
}

static void establish(struct node *node)
{
	if (!is_established(node) && !node->fixed)
		node->parent->rare_values--;
	node->hits = HITS_TO_ESTABLISH;
}

/* Tells of the way to `node`, followed by `last` unless that is NULL. */
static void report(const struct walk *walk, const struct node *node, const struct name_step *last)
{
	CLEANUP(text_unrefp) struct text *pattern = NULL;
	char buffer[NAME_SIZE];
	size_t start = sizeof(buffer);

	if (!walk->tree->learned)
		return;
	if (last) {
		start -= last->length;
		memcpy(buffer + start, last->text, last->length);
	}
	for (; node; node = node->parent) {
		start -= node->length;
		memcpy(buffer + start, node->step, node->length);
	}
	pattern = text_new(buffer + start, sizeof(buffer) - start);
	walk->tree->learned(walk->tree->context, walk->service->name, pattern);
}

static void keep_across_restarts(const struct walk *walk, struct node *node)
{
	if (!node->reported)
		report(walk, node, NULL);
	node->reported = true;
}

static void collapse(const struct walk *walk, const struct name_step *step)
{
	struct name_step parameter = parameter_for(step);

	walk->node->collapse = memory_new(sizeof(struct collapse));
	report(walk, walk->node, &parameter);
	for (struct node *child = walk->node->first_child; child; child = child->next_sibling)
		if (is_established(child) && !child->fixed)
			keep_across_restarts(walk, child);
}

/* Follows the nodes that exist, and works out how the name is spelled. */
static void descend(struct walk *walk)
{
	walk->node = walk->service->root;
	walk->depth = 0;
	walk->collapsed = NULL;
	memcpy(walk->taken, walk->draft->steps, walk->draft->step_count * sizeof(*walk->taken));
	for (; walk->depth < walk->draft->step_count; walk->depth++) {
		struct name_step *step = &walk->taken[walk->depth];
		struct node *child = find_child(walk->tree, walk->node, step);

		if (walk->node->collapse && !step->fixed && !is_established(child)) {
			if (!walk->collapsed) {
				walk->collapsed = walk->node;
				walk->collapsed_depth = walk->depth;
			}
			*step = parameter_for(step);
			child = find_child(walk->tree, walk->node, step);
		}
		if (!child)
			return;
		walk->node = child;
	}
}

static struct node *find_leaf(const struct walk *walk)
{
	struct name_step method = method_step(walk->draft);

	return walk->depth == walk->draft->step_count ? find_child(walk->tree, walk->node, &method) : NULL;
}

static bool name_fits(const struct walk *walk, enum room room)
{
	return has_room(walk->tree, walk->service, room, walk->draft->step_count - walk->depth + 1);
}

static struct text *spell(const struct walk *walk)
{
	char buffer[NAME_SIZE];
	char *end = stpcpy(buffer, walk->draft->method->chars);

	*end++ = ' ';
	for (size_t i = 0; i < walk->draft->step_count; i++)
		end = mempcpy(end, walk->taken[i].text, walk->taken[i].length);
	return text_new(buffer, end - buffer);
}

/* Lets the first value that became a parameter keep its spelling from now on. */
static bool promote(struct walk *walk, enum room room)
{
	const struct name_step *step = &walk->draft->steps[walk->collapsed_depth];
	unsigned *promotions = &walk->collapsed->collapse->promotions[room];
	struct node *child = find_child(walk->tree, walk->collapsed, step);

	if (*promotions >= PROMOTIONS_MAX || !has_room(walk->tree, walk->service, room, NAME_STEPS_MAX + 1))
		return false;
	(*promotions)++;
	if (!child)
		child = add_node(walk->tree, walk->service, walk->collapsed, step);
	establish(child);
	keep_across_restarts(walk, child);
	walk->room = room;
	descend(walk);
	return true;
}

static void consider_promotion(struct walk *walk)
{
	struct collapse *position = walk->collapsed->collapse;
	size_t depth = walk->collapsed_depth;
	bool has_more = depth + 1 < walk->draft->step_count && walk->draft->steps[depth + 1].length > 1;

	if (streaks_add(&position->names, draft_key(walk->draft)))
		promote(walk, ROOM_RESERVE);
	else if (has_more && streaks_add(&position->steps, step_key(0, &walk->draft->steps[depth])))
		promote(walk, ROOM_ORDINARY);
}

static bool is_overcrowded(const struct walk *walk)
{
	const struct node *node = walk->node;

	return walk->depth < walk->draft->step_count && !walk->taken[walk->depth].fixed && !node->collapse &&
	       (node->rare_values >= RARE_VALUES_MAX || node->values >= VALUES_MAX);
}

static struct node *add_name(struct walk *walk)
{
	struct name_step method = method_step(walk->draft);
	struct node *leaf;

	if (is_overcrowded(walk)) {
		collapse(walk, &walk->taken[walk->depth]);
		descend(walk);
		leaf = find_leaf(walk);
		if (leaf)
			return leaf;
	}
	if (walk->depth == walk->draft->step_count && walk->node->reported)
		walk->room = ROOM_RESERVE;
	if (!name_fits(walk, walk->room)) {
		if (!streaks_add(&walk->service->refused, draft_key(walk->draft)) ||
		    !name_fits(walk, ROOM_RESERVE))
			return NULL;
		walk->room = ROOM_RESERVE;
	}
	for (; walk->depth < walk->draft->step_count; walk->depth++) {
		walk->node = add_node(walk->tree, walk->service, walk->node, &walk->taken[walk->depth]);
		if (walk->room == ROOM_RESERVE)
			establish(walk->node);
	}
	leaf = add_node(walk->tree, walk->service, walk->node, &method);
	leaf->name = spell(walk);
	walk->service->name_count++;
	return leaf;
}

static struct text *learn(struct walk *walk)
{
	struct node *leaf;

	if (walk->collapsed)
		consider_promotion(walk);
	leaf = find_leaf(walk);
	if (!leaf)
		leaf = add_name(walk);
	if (!leaf)
		return NULL;
	for (struct node *node = leaf->parent; node->parent; node = node->parent) {
		if (node->hits + 1 < HITS_TO_ESTABLISH)
			node->hits++;
		else
			establish(node);
	}
	return text_ref(leaf->name);
}

struct text *name_tree_resolve(struct name_tree *tree, struct text *service, const struct name_draft *draft,
                               enum name_use use)
{
	struct walk walk = {
		.tree = tree, .service = find_service(tree, service, use == NAME_LEARN), .draft = draft};
	struct node *leaf;

	if (!walk.service) {
		memcpy(walk.taken, draft->steps, draft->step_count * sizeof(*walk.taken));
		return use == NAME_PREVIEW && HASH_COUNT(tree->services) < SERVICES_MAX ? spell(&walk) : NULL;
	}
	descend(&walk);
	if (use == NAME_LEARN)
		return learn(&walk);
	/* "/{param}" fits any path, so it does not show that this one exists. */
	if (use == NAME_KNOWN_ONLY && walk.collapsed == walk.service->root)
		return NULL;
	leaf = find_leaf(&walk);
	if (leaf)
		return text_ref(leaf->name);
	return use == NAME_PREVIEW && name_fits(&walk, ROOM_ORDINARY) ? spell(&walk) : NULL;
}

bool name_draft_split(struct name_draft *draft, const char *pattern, bool fixed)
{
	if (strlen(pattern) > NAME_LENGTH_MAX)
		return false;
	while (*pattern) {
		size_t length = 1 + strcspn(pattern + 1, "/?&=");

		if (draft->step_count == NAME_STEPS_MAX)
			return false;
		draft->steps[draft->step_count++] = (struct name_step){
			pattern, length, fixed || length == 1 || ascii_is_one_of(*pattern, "?&")};
		pattern += length;
	}
	return true;
}

void name_tree_restore(struct name_tree *tree, struct text *name, const char *pattern)
{
	struct name_draft draft = {0};
	struct service *service;
	struct node *node;

	if (*pattern != '/' || !name_draft_split(&draft, pattern, false))
		return;
	service = find_service(tree, name, true);
	/* Whatever earlier runs have piled up, the reserve stays free for this one. */
	if (!service || !has_room(tree, service, ROOM_ORDINARY, draft.step_count))
		return;
	node = service->root;
	for (size_t i = 0; i < draft.step_count; i++) {
		struct name_step *step = &draft.steps[i];
		struct name_step parameter = parameter_for(step);
		struct node *child = find_child(tree, node, step);

		if (step->length == parameter.length &&
		    memcmp(step->text, parameter.text, step->length) == 0) {
			step->fixed = true;
			if (!node->collapse)
				node->collapse = memory_new(sizeof(struct collapse));
		}
		node = child ? child : add_node(tree, service, node, step);
		establish(node);
	}
	node->reported = true;
}

struct name_tree *name_tree_new(endpoint_learned_fn *learned, void *context)
{
	struct name_tree *tree = memory_new(sizeof(*tree));

	tree->learned = learned;
	tree->context = context;
	return tree;
}

void name_tree_free(struct name_tree *tree)
{
	struct service *service;
	struct node *node;

	if (!tree)
		return;
	service = tree->services;
	node = tree->nodes;
	HASH_CLEAR(hh, tree->services);
	HASH_CLEAR(hh, tree->nodes);
	for (struct node *next; node; node = next) {
		next = node->hh.next;
		text_unref(node->name);
		free(node->collapse);
		free(node);
	}
	for (struct service *next; service; service = next) {
		next = service->hh.next;
		text_unref(service->name);
		free(service);
	}
	free(tree);
}
