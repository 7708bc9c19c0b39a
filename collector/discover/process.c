#include "collector/discover/process.h"

#include <errno.h>
#include <string.h>

#include "collector/attach/breakpoints.h"
#include "collector/attach/uprobes.h"
#include "collector/discover/fpm_title.h"
#include "collector/discover/script.h"
#include "common/clock.h"
#include "common/memory.h"

/* The fourth register of x86 is set in each worker by itself, so that it can be put to other uses. */
#define INHERITED_SITES SITE_BAILOUT
/* Under constant forking about one attempt in four is torn. */
#define FRESH_STARTS_MAX 20

void process_inherit(struct process *child, struct process *parent)
{
	child->identified = parent->identified;
	child->image = parent->image;
	if (!child->image)
		return;
	child->image->process_count++;
	child->in_pool = parent->in_pool;
	if (!child->image->uses_breakpoints || !parent->trapped || child->since_ns < parent->arming_ns)
		return;

	/* A fork copies the breakpoints early and is reported late, so the next one may have begun too soon.
	 */
	child->trapped = true;
	child->in_doubt = parent->in_doubt || parent->armed_ns;
	if (child->since_ns > parent->armed_ns)
		parent->armed_ns = 0;
}

void process_identify(struct attacher *attacher, struct process *process, const struct php_build *build,
                      const struct file_identity *file)
{
	struct process_stat stat;

	if (build && process_stat_read(process->pid, &stat) == 0 && !stat.zombie) {
		/* An exec is reported before the new program is mapped. */
		if (!stat.code_start || !stat.stack_start)
			return;
		process->image = image_join(attacher, process->pid, build, file, &stat);
	}
	process->identified = true;
}

static bool has_served(const struct process *process)
{
	const struct image *image = process->image;
	uint64_t context = 0;

	process_read_memory(process->pid, image->php.sapi_globals + image->build.layout.sg_server_context,
	                    &context, sizeof(context));
	return context != 0;
}

bool process_is_in_request(const struct process *process)
{
	const struct image *image = process->image;
	uint8_t active = 0;

	process_read_memory(process->pid, image->php.executor_globals + image->build.layout.eg_active,
	                    &active, sizeof(active));
	return active && has_served(process);
}

/* Its traps have just gone in. Whatever it served before is lost, but for a request that still runs. */
static void catch_up(struct attacher *attacher, struct process *process)
{
	process->trapped = true;
	if (!has_served(process))
		return;
	if (!process->predates_us)
		attacher->losses->counts[LOSS_late_attach]++;
	if (!process->introduced && !process->adoptee && process_is_in_request(process))
		process->adoptee =
			programs_add_adoptee(attacher->programs, process->pid, &process->image->php) == 0;
}

static int set_breakpoints(struct attacher *attacher, struct process *process)
{
	int error = probe_fds_add(&process->own_traps, breakpoints_anchor(process->pid));

	process->arming_ns = clock_monotonic_ns();
	for (int site = 0; !error && site < INHERITED_SITES; site++) {
		uint64_t address = image_site(process->image, site);

		error = probe_fds_add(&process->traps,
		                      breakpoint_set(attacher->programs, process->pid, address, true));
	}
	process->armed_ns = clock_monotonic_ns();
	if (error)
		process_disarm(attacher, process);
	return error;
}

static void give_up_breakpoints(struct attacher *attacher, struct image *image, int error)
{
	if (image->free_registers < 0 && attacher->allow_uprobes)
		image->uses_breakpoints = false;
	else if (error == -ENOSPC)
		image_set_trouble(image,
		                  "requests are missed: a debugger or another collector holds the hardware "
		                  "breakpoints; end it, or use --request-probes uprobe");
	else
		image_set_trouble(image,
		                  "requests are missed: the kernel refused a hardware breakpoint (%s); "
		                  "use --request-probes uprobe",
		                  strerror(-error));
}

/* Only for a process that certainly has none of ours: more than the registers hold would upset the kernel. */
static void arm(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;
	int free_count = breakpoints_count_free(process->pid, image_site(image, SITE_REQUEST_START));
	int error = free_count < 0 ? free_count : set_breakpoints(attacher, process);

	if (error) {
		if (error != -ESRCH)
			give_up_breakpoints(attacher, image, error);
		return;
	}
	if (image->free_registers < 0)
		image->free_registers = free_count - INHERITED_SITES;
	catch_up(attacher, process);
}

/* Whether a process has inherited all our breakpoints shows only in how many registers it has left. */
static enum process_step resolve_doubt(struct process *process)
{
	struct image *image = process->image;
	int free_count = breakpoints_count_free(process->pid, image_site(image, SITE_REQUEST_START));

	if (free_count == -ESRCH)
		return PROCESS_DONE;
	process->in_doubt = false;
	process->trapped = true;
	if (free_count <= image->free_registers) {
		probe_fds_add(&process->own_traps, breakpoints_anchor(process->pid));
		return PROCESS_DONE;
	}
	if (image->fresh_starts++ < FRESH_STARTS_MAX)
		return PROCESS_TORN;
	image_set_trouble(
		image,
		"requests are missed: a worker did not inherit its breakpoints; use --request-probes uprobe");
	return PROCESS_DONE;
}

static enum process_step probe_worker(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;

	if (image->edges_copied || image->errors_copied)
		image_set_trouble(
			image,
			"%s are not seen: opcache.huge_code_pages moved PHP's code to where uprobes are "
			"silent; turn it off, or use --request-probes breakpoint",
			image->edges_copied ? "requests" : "exceptions and fatal errors' stacks");
	if (image->edges_copied)
		return PROCESS_DONE;
	if (closer_is_behind(attacher->closer))
		return PROCESS_WAITING;

	int error = uprobes_attach_worker(attacher->programs, image->file_fd, image->build.site_offsets,
	                                  ENGINE_SITE_COUNT, process->pid, &process->own_traps);
	if (!error) {
		catch_up(attacher, process);
	} else {
		closer_take(attacher->closer, &process->own_traps);
		if (error != -ESRCH)
			image_set_trouble(image, "requests are missed: the kernel refused a uprobe (%s)",
			                  strerror(-error));
	}
	return PROCESS_DONE;
}

static enum fpm_role read_role(struct process *process)
{
	CLEANUP(text_unrefp) struct text *pool = NULL;
	enum fpm_role role = process->in_pool ? FPM_POOL : fpm_role_of(process->pid, &pool);

	if (pool) {
		process->in_pool = true;
		/* A worker's child has its title too, and is about to run who knows what. */
		process->is_worker = fpm_role_of(process->parent, NULL) == FPM_MASTER;
		process->pool = process->is_worker ? image_pool(process->image, pool) : NULL;
	}
	return role;
}

enum process_step process_attach(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;

	if (image_is_script(image))
		return script_attach(attacher, process);
	if (!image->has_sites)
		return PROCESS_DONE;
	process->in_doubt &= image->uses_breakpoints && image->free_registers >= 0;
	if (process->in_doubt && resolve_doubt(process) == PROCESS_TORN)
		return PROCESS_TORN;
	if (image->uses_breakpoints && !process->trapped && !process->in_doubt)
		arm(attacher, process);

	enum fpm_role role = read_role(process);
	if (!image->settled && image_survey(attacher, image, process->pid, role != FPM_STARTING) &&
	    role != FPM_STARTING && !process->predates_us)
		attacher->losses->counts[LOSS_late_attach]++;
	if (role != FPM_POOL)
		return PROCESS_WAITING;
	if (!process->is_worker || !image->settled)
		return PROCESS_DONE;
	if (!image->uses_breakpoints)
		return probe_worker(attacher, process);

	/* Without this one a fatal error is still seen at the request's end, only with no stack. */
	spares_fill(attacher->spares, process->pid, image_site(image, SITE_BAILOUT));
	return PROCESS_DONE;
}

void process_disarm(struct attacher *attacher, struct process *process)
{
	spares_drop(attacher->spares, process->pid);
	probe_fds_close(&process->traps);
	probe_fds_close(&process->own_traps);
	process->trapped = false;
	process->in_doubt = false;
}

void process_stop_adoption(struct attacher *attacher, struct process *process)
{
	if (process->adoptee)
		programs_remove_adoptee(attacher->programs, process->pid);
	process->adoptee = false;
}

void process_detach(struct attacher *attacher, struct process *process)
{
	if (!process->image)
		return;
	process_stop_adoption(attacher, process);
	/* An exec takes the breakpoints away, but their registers stay reserved until we close them. */
	if (!process->gone_ns && process->image->uses_breakpoints)
		process_disarm(attacher, process);
	spares_drop(attacher->spares, process->pid);
	closer_take(attacher->closer, &process->own_traps);
	/* A master that goes into the background lives on in its child. */
	if (process->in_pool)
		closer_take(attacher->closer, &process->traps);
	else
		probe_fds_move(&process->image->inherited, &process->traps);
}
