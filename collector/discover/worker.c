#include "collector/discover/worker.h"

#include "collector/discover/fpm_title.h"
#include "common/memory.h"

static bool has_request_context(const struct image *image, pid_t pid)
{
	return process_read_number(pid, image->php.sapi_globals + image->build.layout.sg_server_context,
	                           sizeof(uint64_t));
}

/* FastCGI keeps its context from the first request on. The other servers keep only the status. */
bool worker_has_served(const struct process *process)
{
	const struct image *image = process->image;

	if (has_request_context(image, process->pid))
		return true;
	return image->php.sapi != SAPI_FASTCGI && image->php.sapi != SAPI_CGI &&
	       process_read_number(process->pid, image->php.sapi_globals + image->build.layout.sg_status,
	                           sizeof(int));
}

static enum server_role read_fpm_role(struct process *process)
{
	CLEANUP(text_unrefp) struct text *pool = NULL;
	enum fpm_role role = process->in_pool ? FPM_POOL : fpm_role_of(process->pid, &pool);

	if (pool) {
		process->in_pool = true;
		/* A worker's child has its title too, and is about to run who knows what. */
		process->is_worker = fpm_role_of(process->parent, NULL) == FPM_MASTER;
		process->pool = process->is_worker ? image_pool(process->image, pool) : NULL;
	}
	return role == FPM_POOL ? ROLE_SETTLED : role == FPM_MASTER ? ROLE_UNPROVEN : ROLE_STARTING;
}

/* A script's own child stays inside that script's request until it runs who knows what. */
static bool is_no_child_of_a_script(const struct process *process)
{
	const struct image *image = process->image;
	struct process_stat parent;

	if (image_read_active(image, process->pid) == 0)
		return true;
	if (process_stat_read(process->parent, &parent) < 0 || parent.stack_start != image->stack_start)
		return !process->forked;
	return image->php.sapi == SAPI_CGI && !has_request_context(image, process->parent) &&
	       live_php_has_started(&(struct live_php){process->parent, &image->build, image->load_bias});
}

enum server_role worker_read_role(struct process *process)
{
	struct image *image = process->image;

	if (image->php.sapi == SAPI_FASTCGI)
		return read_fpm_role(process);
	if (!live_php_has_started(&(struct live_php){process->pid, &image->build, image->load_bias}))
		return ROLE_STARTING;
	/* Apache's master is in no image, so only a worker's child can have inherited this. */
	if (process->in_pool)
		return ROLE_SETTLED;
	if (image->php.sapi != SAPI_APACHE && !is_no_child_of_a_script(process))
		return ROLE_UNPROVEN;

	CLEANUP(text_unrefp) struct text *service = text_from(php_sapi_service(image->php.sapi));
	process->in_pool = image->php.sapi == SAPI_APACHE;
	process->is_worker = true;
	process->pool = image_pool(image, service);
	return ROLE_SETTLED;
}
