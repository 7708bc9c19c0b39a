/*
 * Writes each text, frame, stack, series and subject once, and removes it when nothing refers to it.
 *
 * Counting references would cost a write for each use. Instead, every kind of data is deleted oldest first,
 * and an object has a mark for each kind: the age of the newest such data that uses it. Marks are coarse, so
 * they are seldom rewritten. An object whose marks are all older than the oldest data is garbage.
 */
#pragma once

#include "storage/rollup.h"
#include "storage/sqlite/database.h"

enum user {
	USER_DETAIL,  /* marks are positions in `requests`, rounded up */
	USER_PROFILE, /* marks are the ends of hours, as for USER_ROLLUP */
	USER_ROLLUP,
	USER_COUNT,
};

struct objects;

struct objects *objects_new(struct database *database);
void objects_free(struct objects *objects);
/* Call it after a rollback. */
void objects_forget(struct objects *objects);

/* Says who will refer to the objects that are added next. */
void objects_set_user(struct objects *objects, enum user user, int64_t mark);

/* Each stores the object if it is new, and returns its number; 0 for NULL or nothing. */
int64_t objects_add_text(struct objects *objects, const struct text *text);
int64_t objects_add_stack(struct objects *objects, const struct stack *stack);
int64_t objects_add_series(struct objects *objects, const struct series *series);
int64_t objects_add_subject(struct objects *objects, const struct subject *subject);

/*
 * Deletes up to `count_max` objects that have no mark past `oldest`, looking at a bounded number from
 * `cursor` on. Returns the next cursor, or 0 at the end.
 */
int64_t objects_sweep(struct objects *objects, const int64_t oldest[USER_COUNT], int64_t cursor,
                      int64_t count_max);
