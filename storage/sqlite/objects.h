/*
 * Writes each text, frame, stack, series and subject once, and removes it when nothing refers to it.
 *
 * Counting references would cost a write for each use. Instead, every kind of data is deleted oldest first,
 * and an object has a mark for each kind: the age of the newest such data that uses it. Marks are coarse, so
 * they are seldom rewritten. An object whose marks are all older than the oldest data is garbage.
 *
 * An object's parts have lower numbers than it has, and marks as high. The sweep goes from the highest number
 * down, so an object that is there, even as garbage, has all its parts.
 */
#pragma once

#include "storage/rollup.h"
#include "storage/sqlite/database.h"

enum user {
	USER_DETAIL,  /* marks are positions in `requests`, in DETAIL_MARK_UNIT_BYTES and rounded up */
	USER_PROFILE, /* marks are hours since 1970, rounded up, as for USER_ROLLUP */
	USER_ROLLUP,
	USER_COUNT,
};

struct objects;

struct objects *objects_new(struct database *database);
void objects_free(struct objects *objects);
/* Call it after a rollback. */
void objects_reset(struct objects *objects);

/* The least marks that the objects which are added next must have. */
void objects_set_marks(struct objects *objects, const int64_t marks[USER_COUNT]);

/* Each stores the object if it is new, and returns its number; 0 for NULL or nothing. */
int64_t objects_add_text(struct objects *objects, const struct text *text);
int64_t objects_add_stack(struct objects *objects, const struct stack *stack);
int64_t objects_add_series(struct objects *objects, const struct series *series);
int64_t objects_add_subject(struct objects *objects, const struct subject *subject);

/* The number of a stored series without its endpoint. */
int64_t objects_series_without_endpoint(struct objects *objects, int64_t number);

/* A sweep deletes the objects that have no mark past `oldest`. A rollback ends it. */
void objects_begin_sweep(struct objects *objects, const int64_t oldest[USER_COUNT]);
/* Looks at a bounded number, and deletes up to `count_max`. False if no sweep is under way. */
bool objects_sweep(struct objects *objects, int64_t count_max);
