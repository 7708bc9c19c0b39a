/* The process table as users think of it: pools, with their workers and their state. */
#include <utlist.h>

#include "collector/discover/listen_queue.h"
#include "collector/discover/process_table.h"

static void list_what_is_seen(const struct image *image, const char **sees)
{
	const char **end = sees + TARGET_NOTES_MAX;
	bool has_requests = !image_is_script(image) && (image->uses_breakpoints || !image->edges_copied);

	if (image->sites_trouble || !(has_requests || image_is_script(image)))
		return;
	if (has_requests && image->php.sapi != SAPI_APACHE)
		*sees++ = library_mod_php.gives;
	*sees++ = "profiles";
	*sees++ = "waits";
	if ((image_links_mysqlnd(image) && !image->queries_copied) ||
	    (image_is_script(image) && image->build.mysqlnd_probes.count && !image->trouble_count))
		*sees++ = client_library_mysqlnd.gives;
	for (size_t i = 0; i < image->library_count && sees < end; i++) {
		if (!library_trouble(image->libraries[i].library))
			*sees++ = image->libraries[i].kind->gives;
	}
}

/* The first process of php-cgi and of php -S can serve by itself. */
static bool has_master(const struct process *process)
{
	return process->is_apache || (process->is_worker && process->in_pool);
}

static void place_in_container(struct target *target, struct container *container)
{
	container_complete(container);
	target->container = container;
	if (container)
		target->service = container->service;
}

/* `pool` is NULL for an image that has none. */
static struct target describe(const struct targets *targets, const struct image *image, struct pool *pool)
{
	struct target target = {
		.service = pool ? pool->name : image->script,
		.php_version = image->build.version[0] ? image->build.version : NULL,
		.sapi = image->build.sapi,
		.reason = image_trouble(image, 0),
		.state = "unsupported",
		.has_known_opcache = image->opcache.bytes != 0,
		.queued = -1,
	};
	const struct process *worker = NULL;

	if (image_is_supported(image)) {
		target.state = target.reason ? "degraded" : "ok";
		target.is_script = image_is_script(image);
		list_what_is_seen(image, target.sees);
	}
	for (size_t i = 0; i < TARGET_NOTES_MAX; i++)
		target.troubles[i] = image_trouble(image, i);
	if (image->proven && !image->sites_trouble && !target.is_script)
		target.request_probes = image->uses_breakpoints ? "breakpoint" : "uprobe";
	/* The table is in order of age, so the first is the master. */
	for (const struct process *process = targets->processes; process; process = process->hh.next) {
		if (process->image != image || process->gone_ns)
			continue;
		if (!target.pid) {
			target.pid = has_master(process) ? process->parent : process->pid;
			place_in_container(&target, process_facts(process).container);
		}
		if (target.is_script || (pool && process->pool == pool)) {
			worker = process;
			target.workers++;
		}
	}
	/* But given children, that of php-cgi leaves the work to them. */
	if (image->php.sapi == SAPI_CGI && target.workers > 1)
		target.workers--;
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

		if (image_is_starting(image))
			continue;
		do {
			struct target target = describe(targets, image, pool);

			if (target.pid)
				take(context, &target);
			pool = pool ? pool->next : NULL;
		} while (pool);
	}
	if (targets->natives)
		natives_each(targets->natives, take, context);
}

void targets_each_silent(struct targets *targets,
                         void (*take)(void *context, const struct thread_facts *facts,
                                      const struct php_addresses *php, struct text *service),
                         void *context)
{
	for (const struct process *process = targets->processes; process; process = process->hh.next) {
		if (process->adoptee && process->pool && process_is_in_request(process)) {
			struct thread_facts facts = process_facts(process);

			take(context, &facts, &process->image->php,
			     facts.container ? facts.container->service : process->pool->name);
		}
	}
}
