/* One process, from first sight to its exit: what it is, and which traps it carries. */
#pragma once

#include <uthash.h>

#include "collector/containers/containers.h"
#include "collector/discover/image.h"

struct process {
	pid_t pid;
	pid_t parent;
	int64_t since_ns; /* its fork or exec; if it was found running, when that was */
	int64_t due_ns;   /* when to look at it again, or 0 */
	int64_t gone_ns;  /* it is kept for a moment, for records that are still in the ring */
	bool predates_us;
	bool identified;
	bool was_missed; /* it had no executable at the first look */
	bool is_native;  /* it is not PHP, but is profiled */
	bool is_apache;  /* even without PHP in it, its children may have that */
	bool forked;     /* from a process of its image, as we watched */

	struct container *container; /* NULL if it is in none, or is nothing to us */
	struct image *image;         /* NULL unless it runs PHP */
	struct image *workers_image; /* for Apache's master: that of its latest worker */
	bool in_pool;                /* a worker of FPM or Apache, or its child */
	bool is_worker;
	struct pool *pool;

	bool trapped;      /* its requests are seen */
	bool in_doubt;     /* it may have inherited all, some or none of the breakpoints */
	int64_t arming_ns; /* when we began to set breakpoints on it, if we did */
	int64_t armed_ns;  /* when that was done; 0 again after its next fork */
	struct probe_fds traps;
	struct probe_fds own_traps;   /* that no child inherits */
	struct probe_fds query_traps; /* in a mysqlnd that is linked in */
	bool queries_rest;            /* it would have those, but they are shed */
	bool adoptee;                 /* it is in a request that the kernel programs have not met yet */
	struct probe_fds alias;
	bool introduced;

	UT_hash_handle hh;
};

/* A forked child starts out as what its parent is. */
void process_inherit(struct process *child, struct process *parent);

/* Settles what it is, if that can be told yet. */
void process_identify(struct attacher *attacher, struct process *process);

enum process_step {
	PROCESS_DONE,
	PROCESS_WAITING, /* for its start to get further, or for it to show its part */
	PROCESS_TORN,    /* it lacks some of the breakpoints, so all of its image must be set again */
};

/* Does what can safely be done by now towards seeing its requests. */
enum process_step process_attach(struct attacher *attacher, struct process *process);

/* Removes its breakpoints at once, so that they can be set again. */
void process_disarm(struct attacher *attacher, struct process *process);

/* It has exited, or runs another program. */
void process_detach(struct attacher *attacher, struct process *process);

/* Takes its probes of a linked-in mysqlnd out, or puts them back, as the attacher says. */
void process_rest_queries(struct attacher *attacher, struct process *process);

void process_start_adoption(struct attacher *attacher, struct process *process);
void process_stop_adoption(struct attacher *attacher, struct process *process);
bool process_is_in_request(const struct process *process);
/* Whether mysqlnd is linked into its executable, and has no probes in this process. */
bool process_lacks_query_traps(const struct process *process);

static inline bool process_has_opted_out(const struct process *process)
{
	return process->container && process->container->opted_out;
}
