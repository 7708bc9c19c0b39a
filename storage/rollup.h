/* A rollup says, for one minute or hour of one series, how much there was of one subject. */
#pragma once

#include "storage/reader.h"

#define MINUTE_S 60
#define HOUR_S 3600
#define DAY_S 86400

/* Stored by number. */
enum rollup_kind {
	ROLLUP_REQUESTS, /* no subject */
	ROLLUP_QUERY,    /* system, statement, and the caller as its place */
	ROLLUP_FAILURE,  /* the class as its label, and a place without function */
	ROLLUP_FINDING,  /* the kind as its label, system, statement and place */
	ROLLUP_POOL,     /* the trouble as its label */
	ROLLUP_LOSS,     /* the cause as its label; no series */
	ROLLUP_PROFILE,  /* no subject, and the weights of stacks in place of measures */
	ROLLUP_KIND_COUNT,
};

/* Any part may be NULL. */
struct subject {
	struct text *label;
	struct text *system;
	struct text *statement;
	struct frame place;
};

/* From their content; 0 if all their parts are missing. */
uint64_t frame_id(const struct frame *frame);
uint64_t subject_id(const struct subject *subject);

void subject_ref(const struct subject *subject);
void subject_unref(const struct subject *subject);
struct subject subject_of_failure(const struct failure *failure);

/* Each kind of rollup uses some of these. The others stay 0, and take no room when encoded. */
struct measures {
	struct totals totals;
	int64_t repeats;
	int64_t last_unix_us;
	struct gauge busy;
	struct gauge idle;
	struct gauge queued;
};

/* Suits CLEANUP(). */
void measures_clear(struct measures *measures);
void measures_merge(struct measures *into, const struct measures *from);
void measures_encode(const struct measures *measures, struct encoder *encoder);
void measures_merge_encoded(struct measures *into, struct decoder *decoder);
/* All but the histogram, which is left unread. */
void measures_merge_encoded_figures(struct measures *into, struct decoder *decoder);

/* The start of the period that a time is in. */
static inline int64_t period_start(int64_t time, int64_t length)
{
	return time - (time % length + length) % length;
}
