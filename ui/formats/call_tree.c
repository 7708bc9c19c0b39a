#include "ui/formats/call_tree.h"

#include <string.h>

#include "common/memory.h"

struct line {
	const struct stack *stack;
	int64_t weight;
};

struct walk {
	enum call_grouping grouping;
	call_visitor *visit;
	void *context;
	int64_t visited;
};

static int compare_texts(const struct text *a, const struct text *b)
{
	if (text_id(a) == text_id(b))
		return 0;
	if (!a || !b)
		return a ? 1 : -1;
	return strcmp(a->chars, b->chars);
}

static int compare_at(const struct walk *walk, const struct line *a, const struct line *b, uint32_t depth)
{
	const struct frame *left = outer_frame(a->stack, depth);
	const struct frame *right = outer_frame(b->stack, depth);
	int order = compare_texts(left->function, right->function);

	if (order || walk->grouping == GROUP_BY_FUNCTION)
		return order;
	order = compare_texts(left->file, right->file);
	return order ? order : (left->line > right->line) - (left->line < right->line);
}

/* A stack comes before those that continue it. */
static int compare_lines(const void *left, const void *right, void *walk)
{
	const struct line *a = left;
	const struct line *b = right;

	for (uint32_t depth = 0; depth < a->stack->depth && depth < b->stack->depth; depth++) {
		int order = compare_at(walk, a, b, depth);

		if (order)
			return order;
	}
	return (a->stack->depth > b->stack->depth) - (a->stack->depth < b->stack->depth);
}

/* The lines share their frames above `depth`, and each has one there. `node` brings the first one's place. */
static void walk_siblings(struct walk *walk, const struct line *line, const struct line *end,
                          struct call_node node)
{
	while (line < end) {
		const struct line *first = line;
		const struct line *children = line;

		node.total = 0;
		node.self = 0;
		for (; line < end && compare_at(walk, first, line, node.depth) == 0; line++) {
			node.total += line->weight;
			if (line->stack->depth == node.depth + 1) {
				node.self += line->weight;
				children = line + 1;
			}
		}
		node.stack = first->stack;
		node.frame = outer_frame(first->stack, node.depth);
		node.index = walk->visited++;
		if (walk->visit(walk->context, &node)) {
			struct call_node child = {
				.parent = node.index,
				.depth = node.depth + 1,
				.offset = node.offset,
			};

			walk_siblings(walk, children, line, child);
		}
		node.offset += node.total;
	}
}

void call_tree_walk(const struct profile *profile, enum profile_kind kind, enum call_grouping grouping,
                    call_visitor *visit, void *context)
{
	CLEANUP(freep) struct line *lines = memory_resize(NULL, profile->count + 1, sizeof(*lines));
	CLEANUP(text_unrefp) struct text *name = text_from(FRAME_UNKNOWN);
	CLEANUP(stack_unrefp) struct stack *unknown = stack_new(&(struct frame){.function = name}, 1);
	struct walk walk = {.grouping = grouping, .visit = visit, .context = context};
	size_t count = 0;

	for (size_t i = 0; i < profile->count; i++) {
		const struct stack_weight *row = &profile->rows[i];
		struct line line = {
			.stack = row->stack && row->stack->depth ? row->stack : unknown,
			.weight = kind == PROFILE_CPU ? row->cpu_samples : row->wall_us,
		};

		if (line.weight > 0)
			lines[count++] = line;
	}
	qsort_r(lines, count, sizeof(*lines), compare_lines, &walk);
	walk_siblings(&walk, lines, lines + count, (struct call_node){.parent = -1});
}

int64_t call_tree_total(const struct profile *profile, enum profile_kind kind)
{
	return kind == PROFILE_CPU ? profile->cpu_samples : profile->wall_us;
}
