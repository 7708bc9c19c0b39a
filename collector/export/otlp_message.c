#include "collector/export/otlp_message.h"

#include <string.h>

#include "common/memory.h"

#define CHUNK_BYTES (64 << 10)
#define FIRST_CAPACITY 8

static void *allocate_chunk(long size)
{
	return memory_resize(NULL, size, 1);
}

void arena_init(struct obstack *arena)
{
	obstack_specify_allocation(arena, CHUNK_BYTES, 0, allocate_chunk, free);
}

void arena_clear(struct obstack *arena)
{
	obstack_free(arena, NULL);
}

char *arena_string(struct obstack *arena, const char *bytes, size_t length)
{
	return obstack_copy0(arena, bytes, length);
}

void *arena_message(struct obstack *arena, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = obstack_alloc(arena, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

/* The capacity doubles, so the count tells when it is used up. */
void *arena_grow(struct obstack *arena, void *pointers, size_t count)
{
	if (!count)
		return obstack_alloc(arena, FIRST_CAPACITY * sizeof(void *));
	if (count < FIRST_CAPACITY || (count & (count - 1)))
		return pointers;
	return memcpy(obstack_alloc(arena, 2 * count * sizeof(void *)), pointers, count * sizeof(void *));
}

static void add(const struct attributes *attributes, const char *key, Otlp__Value value)
{
	for (size_t i = 0; i < *attributes->count; i++) {
		if (strcmp((*attributes->list)[i]->key, key) == 0)
			return;
	}

	Otlp__Attribute *attribute = ARENA_MESSAGE(attributes->arena, otlp__attribute);
	value.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&otlp__value__descriptor);
	attribute->key = (char *)key;
	attribute->value = obstack_copy(attributes->arena, &value, sizeof(value));
	*attributes->list = arena_grow(attributes->arena, *attributes->list, *attributes->count);
	(*attributes->list)[(*attributes->count)++] = attribute;
}

void attribute_string(const struct attributes *attributes, const char *key, const char *value)
{
	if (value)
		add(attributes, key,
		    (Otlp__Value){.type_case = OTLP__VALUE__TYPE_STRING_VALUE,
		                  .string_value = (char *)value});
}

void attribute_text(const struct attributes *attributes, const char *key, const struct text *value)
{
	attribute_string(attributes, key, value ? value->chars : NULL);
}

void attribute_number(const struct attributes *attributes, const char *key, int64_t value)
{
	if (value)
		add(attributes, key,
		    (Otlp__Value){.type_case = OTLP__VALUE__TYPE_INT_VALUE, .int_value = value});
}

void attribute_flag(const struct attributes *attributes, const char *key, bool value)
{
	if (value)
		add(attributes, key,
		    (Otlp__Value){.type_case = OTLP__VALUE__TYPE_BOOL_VALUE, .bool_value = true});
}
