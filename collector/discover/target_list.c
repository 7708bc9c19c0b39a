/* The process table as users think of it: pools, with their workers and their state. */
#include <utlist.h>

#include "collector/discover/listen_queue.h"
#include "collector/discover/process_table.h"

/* `pool` is NULL for an image that has none. */
static struct target describe(const struct targets *targets, const struct image *image, struct pool *pool)
{
	struct target target = {
		.service = pool ? pool->name : image->script,
		.php_version = image->build.version[0] ? image->build.version : NULL,
		.sapi = image->build.sapi,
		.reason = image_trouble(image),
		.state = "unsupported",
		.queued = -1,
	};
	const struct process *worker = NULL;

	if (image_is_supported(image)) {
		target.state = target.reason ? "degraded" : "ok";
		target.is_script = image_is_script(image);
	}
	if (image->has_sites)
		target.request_probes = image->uses_breakpoints ? "breakpoint" : "uprobe";
	/* The table is in order of age, so the first is the master. */
	for (const struct process *process = targets->processes; process; process = process->hh.next) {
		if (process->image != image || process->gone_ns)
			continue;
		if (!target.pid)
			target.pid = process->is_worker ? process->parent : process->pid;
		if (target.is_script || (pool && process->pool == pool)) {
			worker = process;
			target.workers++;
		}
	}
	if (pool && target.pid)
		target.queued = listen_queue_depth(worker ? worker->pid : target.pid, worker != NULL,
		                                   &pool->listener);
	return target;
}

void targets_each(struct targets *targets, void (*take)(void *context, const struct target *target),
                  void *context)
{
	const struct image *image;

	DL_FOREACH(targets->attacher.images, image) {
		struct pool *pool = image->pools;

		/* A master that is still starting has no state yet. */
		if ((image->has_sites || image_is_script(image)) && !image->settled)
			continue;
		do {
			struct target target = describe(targets, image, pool);

			if (target.pid)
				take(context, &target);
			pool = pool ? pool->next : NULL;
		} while (pool);
	}
}

void targets_each_silent(struct targets *targets,
                         void (*take)(void *context, const struct thread_facts *facts,
                                      const struct php_addresses *php, struct text *service),
                         void *context)
{
	for (const struct process *process = targets->processes; process; process = process->hh.next) {
		if (process->adoptee && process->pool && process_is_in_request(process)) {
			struct thread_facts facts = process_facts(process);

			take(context, &facts, &process->image->php, process->pool->name);
		}
	}
}
