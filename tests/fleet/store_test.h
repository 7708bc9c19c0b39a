/* For the tests that need ClickHouse. They are linked so that a call to it can be made to fail. */
#pragma once

#include "tests/unit/store_fixture.h"

struct mishaps {
	int one_in; /* of the calls; 0 for none */
	unsigned seed;
	bool garbles; /* their answers, in place of losing them */
	int lost_calls;
	int lost_answers; /* of inserts that were carried out */
};

extern struct mishaps mishaps;

/* Another node of the same fleet. Free it with fixture_free(). */
struct fixture *fleet_join(const struct fixture *fixture, const char *node);

static inline void fixture_freep(struct fixture **fixture)
{
	fixture_free(*fixture);
}

/* The number that a statement yields in the fleet's database, or 0. */
int64_t fleet_sql(const struct fixture *fixture, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Has the engine merge all rows that it can. */
void fleet_merge(const struct fixture *fixture);

/* The next step fails, so the one after it starts from what ClickHouse has. */
void fleet_interrupt(struct fixture *fixture);
