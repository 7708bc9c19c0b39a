#include "collector/naming/statement_cap.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"

#define HOUR_NS (3600 * NS_PER_S)
#define PLACES 16384

_Static_assert(HOURLY_STATEMENTS_MAX < PLACES, "a search ends at a free place");

/* Open addressing, in which 0 is a free place: uthash would take nine times the memory. */
struct hour {
	uint64_t ids[PLACES];
	int count;
	int new_count;
};

struct statement_cap {
	struct hour hours[2];
	int current;
	int64_t ends_ns;
};

struct statement_cap *statement_cap_new(void)
{
	return memory_new(sizeof(struct statement_cap));
}

void statement_cap_free(struct statement_cap *cap)
{
	free(cap);
}

static uint64_t *place_of(struct hour *hour, uint64_t id)
{
	size_t index = (id >> 32) % PLACES;

	while (hour->ids[index] && hour->ids[index] != id)
		index = (index + 1) % PLACES;
	return &hour->ids[index];
}

bool statement_cap_admits(struct statement_cap *cap, uint64_t id, int64_t now_ns)
{
	if (now_ns >= cap->ends_ns) {
		cap->current = !cap->current;
		cap->ends_ns = now_ns + HOUR_NS;
		memset(&cap->hours[cap->current], 0, sizeof(struct hour));
	}
	id |= 1;

	struct hour *hour = &cap->hours[cap->current];
	uint64_t *place = place_of(hour, id);
	if (*place)
		return true;

	bool is_new = !*place_of(&cap->hours[!cap->current], id);
	if (hour->count == HOURLY_STATEMENTS_MAX || (is_new && hour->new_count == NEW_STATEMENTS_MAX))
		return false;
	*place = id;
	hour->count++;
	hour->new_count += is_new;
	return true;
}
