/* Encoded measures are a bit for each field that is not 0, those fields, and the histogram. */
#include "storage/rollup.h"

#include <xxhash.h>

#include "common/memory.h"
#include "storage/codec.h"

/* Stored ids depend on these. They differ so that equal parts give a frame and a series different ids. */
#define FRAME_SEED 2
#define SUBJECT_SEED 3

static uint64_t id_of_parts(const uint64_t *parts, size_t count, uint64_t seed)
{
	for (size_t i = 0; i < count; i++) {
		if (parts[i])
			return XXH3_64bits_withSeed(parts, count * sizeof(*parts), seed) | 1;
	}
	return 0;
}

uint64_t frame_id(const struct frame *frame)
{
	uint64_t parts[] = {text_id(frame->function), text_id(frame->file), frame->line};

	return id_of_parts(parts, ARRAY_LENGTH(parts), FRAME_SEED);
}

uint64_t subject_id(const struct subject *subject)
{
	uint64_t parts[] = {text_id(subject->label), text_id(subject->system), text_id(subject->statement),
	                    frame_id(&subject->place)};

	return id_of_parts(parts, ARRAY_LENGTH(parts), SUBJECT_SEED);
}

void subject_ref(const struct subject *subject)
{
	text_ref(subject->label);
	text_ref(subject->system);
	text_ref(subject->statement);
	text_ref(subject->place.function);
	text_ref(subject->place.file);
}

void subject_unref(const struct subject *subject)
{
	text_unref(subject->label);
	text_unref(subject->system);
	text_unref(subject->statement);
	text_unref(subject->place.function);
	text_unref(subject->place.file);
}

struct subject subject_of_failure(const struct failure *failure)
{
	return (struct subject){.label = failure->class,
	                        .place = {.file = failure->file, .line = failure->line}};
}

struct field {
	size_t offset;
	enum {
		SUM,
		HIGHEST
	} rule;
};

#define AT(member) offsetof(struct measures, member)

/* Stored by position: add at the end only. */
static const struct field fields[] = {{AT(totals.count), SUM},
                                      {AT(totals.total_us), SUM},
                                      {AT(totals.errors), SUM},
                                      {AT(totals.timed_count), SUM},
                                      {AT(totals.memory_peak_bytes), HIGHEST},
                                      {AT(repeats), SUM},
                                      {AT(last_unix_us), HIGHEST},
                                      {AT(busy.readings), SUM},
                                      {AT(busy.sum), SUM},
                                      {AT(busy.max), HIGHEST},
                                      {AT(idle.readings), SUM},
                                      {AT(idle.sum), SUM},
                                      {AT(idle.max), HIGHEST},
                                      {AT(queued.readings), SUM},
                                      {AT(queued.sum), SUM},
                                      {AT(queued.max), HIGHEST},
#define X(name) {AT(totals.time_us[TIME_##name]), SUM},
                                      TIME_KINDS(X)
#undef X
};

static int64_t field_get(const struct measures *measures, size_t index)
{
	return *(const int64_t *)((const char *)measures + fields[index].offset);
}

static void field_merge(struct measures *measures, size_t index, int64_t value)
{
	int64_t *field = (int64_t *)((char *)measures + fields[index].offset);

	if (fields[index].rule == SUM)
		*field = (uint64_t)*field + value;
	else if (value > *field)
		*field = value;
}

void measures_clear(struct measures *measures)
{
	histogram_clear(&measures->totals.latency);
	*measures = (struct measures){0};
}

void measures_merge(struct measures *into, const struct measures *from)
{
	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
		field_merge(into, i, field_get(from, i));
	histogram_merge(&into->totals.latency, &from->totals.latency);
}

void measures_encode(const struct measures *measures, struct encoder *encoder)
{
	uint64_t present = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		if (field_get(measures, i))
			present |= UINT64_C(1) << i;
	}
	encode_number(encoder, present);
	for (; present; present &= present - 1)
		encode_number(encoder, field_get(measures, __builtin_ctzll(present)));
	histogram_encode(&measures->totals.latency, encoder);
}

void measures_merge_encoded_figures(struct measures *into, struct decoder *decoder)
{
	uint64_t present = decode_below(decoder, UINT64_C(1) << ARRAY_LENGTH(fields));

	for (; present; present &= present - 1)
		field_merge(into, __builtin_ctzll(present), decode_number(decoder));
}

void measures_merge_encoded(struct measures *into, struct decoder *decoder)
{
	measures_merge_encoded_figures(into, decoder);
	histogram_merge_encoded(&into->totals.latency, decoder);
}
