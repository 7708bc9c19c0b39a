/* Applications can make up endless statements, as by naming temporary tables. This admits only so many. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In one hour, besides those that were used in the hour before: so a flood never pushes out one in use. */
#define NEW_STATEMENTS_MAX 5000
/* With those. */
#define HOURLY_STATEMENTS_MAX 12000

struct statement_cap;

struct statement_cap *statement_cap_new(void);
void statement_cap_free(struct statement_cap *cap);

/* Whether the statement with this id may be counted under its own text. */
bool statement_cap_admits(struct statement_cap *cap, uint64_t id, int64_t now_ns);
