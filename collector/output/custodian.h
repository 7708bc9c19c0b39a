/*
 * Gets batches into the database, whatever becomes of it: it waits out a full disk, sets a damaged database
 * aside and begins another. Its functions block on the disk, and one thread at a time may call them.
 */
#pragma once

#include "collector/losses.h"
#include "storage/store.h"

struct custodian;

struct store_health {
	const char *trouble; /* why nothing is being stored, or NULL; static */
	int opening;         /* another number each time that a database is opened; 0 while none is open */
	struct set_aside set_aside;
};

/* Fails for a file that has to be refused. On a full disk it succeeds, and opens the database later. */
int custodian_open(const char *path, const struct store_limits *limits, struct custodian **ret);
void custodian_free(struct custodian *custodian);

/* NULL while none is open. */
struct store *custodian_store(struct custodian *custodian);
struct store_health custodian_health(const struct custodian *custodian);

/* Whether it still has a batch, or parts of one. */
bool custodian_is_behind(const struct custodian *custodian);
/* How many requests those count. */
int64_t custodian_request_count(const struct custodian *custodian);
/* Takes the batch over. Only if it is not behind. */
void custodian_give(struct custodian *custodian, struct batch *batch);
/* Has the next round look for damage, unless one did a short while ago. */
void custodian_suspect(struct custodian *custodian);

/* One round: writes what it can, and maintains the database. Adds what it gave up to `losses`. */
void custodian_work(struct custodian *custodian, struct losses *losses);
