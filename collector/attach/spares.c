#include "collector/attach/spares.h"

#include <uthash.h>

#include "collector/attach/breakpoints.h"
#include "common/lock.h"
#include "common/memory.h"

struct spare {
	pid_t pid;
	int fd; /* negative while it is lent, or if it could not be had */
	uint64_t address;
	UT_hash_handle hh;
};

struct spares {
	const struct programs *programs;
	pthread_mutex_t lock;
	struct spare *table;
};

struct spares *spares_new(const struct programs *programs)
{
	struct spares *spares = memory_new(sizeof(*spares));

	spares->programs = programs;
	lock_init(&spares->lock);
	return spares;
}

void spares_free(struct spares *spares)
{
	while (spares && spares->table)
		spares_drop(spares, spares->table->pid);
	free(spares);
}

static struct spare *find(const struct spares *spares, pid_t pid)
{
	struct spare *spare;

	HASH_FIND_INT(spares->table, &pid, spare);
	return spare;
}

void spares_fill(struct spares *spares, pid_t pid, uint64_t address)
{
	struct spare *spare = memory_new(sizeof(*spare));

	spares_drop(spares, pid);
	spare->pid = pid;
	spare->address = address;

	LOCKED(&spares->lock);
	spare->fd = breakpoint_set(spares->programs, pid, address, false);
	HASH_ADD_INT(spares->table, pid, spare);
}

void spares_drop(struct spares *spares, pid_t pid)
{
	LOCKED(&spares->lock);
	struct spare *spare = find(spares, pid);

	if (!spare)
		return;
	HASH_DEL(spares->table, spare);
	closep(&spare->fd);
	free(spare);
}

void spares_lend(struct spares *spares, pid_t pid)
{
	LOCKED(&spares->lock);
	struct spare *spare = find(spares, pid);

	if (spare)
		closep(&spare->fd);
}

void spares_take_back(struct spares *spares, pid_t pid)
{
	LOCKED(&spares->lock);
	struct spare *spare = find(spares, pid);

	if (spare && spare->fd < 0)
		spare->fd = breakpoint_set(spares->programs, pid, spare->address, false);
}
