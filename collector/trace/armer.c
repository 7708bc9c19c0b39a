#include "collector/trace/armer.h"

#include <utlist.h>

#include "collector/attach/breakpoints.h"
#include "collector/trace/events.h"
#include "common/clock.h"
#include "common/lock.h"

/* With those that have ended but are not released yet, as when the ring's reader is behind. */
#define ENTRIES_MAX (4 * RUNNING_TRACES_MAX)

struct entry {
	struct trace_key key;
	pid_t thread;
	int watchpoint_fd;
	int clock_fd;
	int64_t ticks_left; /* when the clock stood at `counted_ns` */
	int64_t counted_ns;
	int64_t period_ns;
	bool running;
	struct armed armed;
	struct entry *prev, *next;
};

struct armer {
	const struct programs *programs;
	struct spares *spares;
	int anchor_fd;

	pthread_mutex_t lock;
	struct entry *entries;
	int entry_count;
	struct armer_counts counts;
	int running_max;
	int64_t cost_ns;  /* each trace spends this much of a second's allowance */
	int64_t spent_ns; /* up to when that is spent */
};

struct armer *armer_new(const struct programs *programs, struct spares *spares)
{
	struct armer *armer = memory_new(sizeof(*armer));

	armer->programs = programs;
	armer->spares = spares;
	/* The host's first event for a thread takes milliseconds to open, and the later ones microseconds. */
	armer->anchor_fd = breakpoints_anchor(getpid());
	lock_init(&armer->lock);
	return armer;
}

static void close_watchpoint(struct armer *armer, struct entry *entry)
{
	if (entry->watchpoint_fd < 0)
		return;
	entry->armed.hits = events_count(entry->watchpoint_fd);
	closep(&entry->watchpoint_fd);
	spares_take_back(armer->spares, entry->thread);
}

static void open_clock(const struct armer *armer, struct entry *entry, uint32_t limit)
{
	entry->clock_fd = events_open_clock(armer->programs, entry->thread, limit);
	entry->ticks_left = limit;
	entry->period_ns = TICK_NS;
}

/* The kernel does not say that it has switched an event off, but a clock says how long it has run. */
static void count_ticks(struct entry *entry)
{
	int64_t ticks = (events_count(entry->clock_fd) - entry->counted_ns) / entry->period_ns;

	entry->ticks_left -= ticks;
	entry->counted_ns += ticks * entry->period_ns;
	entry->armed.ticks_ran_out = entry->ticks_left <= 0;
}

static void stop(struct armer *armer, struct entry *entry)
{
	close_watchpoint(armer, entry);
	if (entry->clock_fd >= 0)
		count_ticks(entry);
	closep(&entry->clock_fd);
	armer->counts.running -= entry->running;
	entry->running = false;
}

static struct armed remove_entry(struct armer *armer, struct entry *entry)
{
	stop(armer, entry);

	struct armed armed = entry->armed;
	DL_DELETE(armer->entries, entry);
	armer->entry_count--;
	free(entry);
	return armed;
}

void armer_free(struct armer *armer)
{
	if (!armer)
		return;
	while (armer->entries)
		remove_entry(armer, armer->entries);
	closep(&armer->anchor_fd);
	free(armer);
}

void armer_set_caps(struct armer *armer, int running, int per_second)
{
	LOCKED(&armer->lock);

	armer->running_max = running;
	armer->cost_ns = NS_PER_S / per_second;
}

static bool is_within_caps(struct armer *armer)
{
	int64_t now_ns = clock_monotonic_ns();

	if (armer->spent_ns < now_ns - NS_PER_S)
		armer->spent_ns = now_ns - NS_PER_S;
	if (armer->counts.running >= armer->running_max || armer->spent_ns + armer->cost_ns > now_ns)
		return false;
	armer->spent_ns += armer->cost_ns;
	return true;
}

static void open_events(struct armer *armer, struct entry *entry, const struct arming *arming)
{
	const struct trace_order *order = &arming->order;

	if (order->watch) {
		spares_lend(armer->spares, entry->thread);
		entry->watchpoint_fd =
			events_open_watchpoint(armer->programs, entry->thread, arming->address, order->limit);
		if (entry->watchpoint_fd >= 0)
			return;
		entry->armed.watch_error = entry->watchpoint_fd;
		spares_take_back(armer->spares, entry->thread);
	}
	open_clock(armer, entry, order->watch ? TICKS_MAX : order->limit);
}

bool armer_arm(struct armer *armer, pid_t thread, const struct arming *arming)
{
	LOCKED(&armer->lock);
	struct entry *entry;

	DL_FOREACH(armer->entries, entry) {
		if (entry->thread != thread)
			continue;
		/* Orders from two CPUs can pass each other. */
		if (entry->key.request >= arming->request)
			return false;
		stop(armer, entry);
	}
	if (armer->entry_count == ENTRIES_MAX || (!arming->order.id && !is_within_caps(armer))) {
		armer->counts.capped++;
		return false;
	}

	entry = memory_new(sizeof(*entry));
	*entry = (struct entry){.key = {arming->thread, arming->request},
	                        .thread = thread,
	                        .watchpoint_fd = -1,
	                        .clock_fd = -1};
	open_events(armer, entry, arming);
	if (entry->watchpoint_fd < 0 && entry->clock_fd < 0) {
		free(entry);
		return false;
	}
	entry->running = true;
	entry->armed.since_ns = clock_monotonic_ns();
	DL_APPEND(armer->entries, entry);
	armer->entry_count++;
	armer->counts.running++;
	return true;
}

static struct entry *find(const struct armer *armer, struct trace_key key)
{
	struct entry *entry = armer->entries;

	while (entry && (entry->key.thread != key.thread || entry->key.request != key.request))
		entry = entry->next;
	return entry;
}

void armer_switch_to_clock(struct armer *armer, struct trace_key key)
{
	LOCKED(&armer->lock);
	struct entry *entry = find(armer, key);

	if (!entry || entry->watchpoint_fd < 0)
		return;
	open_clock(armer, entry, TICKS_MAX);
	close_watchpoint(armer, entry);
}

void armer_set_period(struct armer *armer, struct trace_key key, int64_t period_ns)
{
	LOCKED(&armer->lock);
	struct entry *entry = find(armer, key);

	if (!entry || entry->clock_fd < 0)
		return;
	count_ticks(entry);
	entry->period_ns = period_ns;
	events_set_period(entry->clock_fd, period_ns);
}

struct armed armer_release(struct armer *armer, struct trace_key key)
{
	LOCKED(&armer->lock);
	struct entry *entry = find(armer, key);

	return entry ? remove_entry(armer, entry) : (struct armed){0};
}

void armer_tidy(struct armer *armer, int64_t before_ns,
                bool (*is_traced)(void *context, struct trace_key key), void *context)
{
	LOCKED(&armer->lock);
	struct entry *entry;
	struct entry *next;

	DL_FOREACH_SAFE(armer->entries, entry, next) {
		if (entry->armed.since_ns < before_ns && !is_traced(context, entry->key))
			remove_entry(armer, entry);
	}
}

struct armer_counts armer_count(struct armer *armer)
{
	LOCKED(&armer->lock);

	return armer->counts;
}
