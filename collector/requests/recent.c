#include "collector/requests/recent.h"

#include <xxhash.h>

#include "collector/naming/callers.h"
#include "common/memory.h"

/* Each key has one place, and pushes out what was there. The texts take 2 MiB at the very most. */
#define PLACES 1024

struct recent {
	uint64_t salt;
	struct {
		uint64_t key;
		struct text *text;
	} texts[PLACES];
	struct recent_caller {
		uint64_t stack;
		uint32_t index; /* the stack's depth, if it has no such frame */
	} callers[PLACES];
};

struct recent *recent_new(uint64_t salt)
{
	struct recent *recent = memory_new(sizeof(*recent));

	recent->salt = salt;
	return recent;
}

void recent_free(struct recent *recent)
{
	for (size_t i = 0; recent && i < PLACES; i++)
		text_unref(recent->texts[i].text);
	free(recent);
}

uint64_t recent_key(const struct recent *recent, uint64_t kind, const void *bytes, size_t length)
{
	return XXH3_64bits_withSeed(bytes, length, XXH3_64bits_withSeed(&kind, sizeof(kind), recent->salt));
}

struct text *recent_text(const struct recent *recent, uint64_t key)
{
	return recent->texts[key % PLACES].key == key ? text_ref(recent->texts[key % PLACES].text) : NULL;
}

struct text *recent_keep_text(struct recent *recent, uint64_t key, struct text *text)
{
	text_unref(recent->texts[key % PLACES].text);
	recent->texts[key % PLACES].key = key;
	recent->texts[key % PLACES].text = text_ref(text);
	return text;
}

const struct frame *recent_application_frame(struct recent *recent, const struct stack *stack)
{
	struct recent_caller *caller = &recent->callers[stack->id % PLACES];

	if (caller->stack != stack->id) {
		const struct frame *frame = application_frame(stack);

		*caller = (struct recent_caller){stack->id, frame ? frame - stack->frames : stack->depth};
	}
	return caller->index < stack->depth ? &stack->frames[caller->index] : NULL;
}
