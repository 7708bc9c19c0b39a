#include "collector/discover/process.h"

#include <errno.h>
#include <string.h>

#include "collector/attach/breakpoints.h"
#include "collector/attach/uprobes.h"
#include "collector/discover/apache.h"
#include "collector/discover/script.h"
#include "collector/discover/survey.h"
#include "collector/discover/worker.h"
#include "common/clock.h"
#include "common/memory.h"

/* The fourth register of x86 is set in each worker by itself, so that it can be put to other uses. */
#define INHERITED_SITES SITE_BAILOUT
/* Under constant forking about one attempt in four is torn. */
#define FRESH_STARTS_MAX 20

void process_inherit(struct process *child, struct process *parent)
{
	child->identified = parent->identified && (parent->image || !parent->is_apache);
	child->container = container_ref(parent->container);
	child->image = parent->image;
	if (!child->image)
		return;
	child->forked = true;
	child->image->process_count++;
	child->in_pool = parent->in_pool;
	if (!child->image->uses_breakpoints || !parent->trapped || child->since_ns < parent->arming_ns)
		return;

	/* A fork copies the breakpoints early and is reported late, so the next may have begun too soon. */
	child->trapped = true;
	child->in_doubt = parent->in_doubt || parent->armed_ns;
	if (child->since_ns > parent->armed_ns)
		parent->armed_ns = 0;
}

void process_identify(struct attacher *attacher, struct process *process)
{
	struct php_mapping php = {.path = proc_path_of(process->pid, "exe")};
	struct process_stat stat;

	php.binary = binaries_identify(attacher->binaries, php.path.text);
	process->identified = true;
	process->is_apache = php.binary && php.binary->is_apache;
	if (!php.binary || !(php.binary->build || process->is_apache) ||
	    process_stat_read(process->pid, &stat) < 0 || stat.zombie) {
		/* It may just have forked a daemon and ended. That fork has to be read first. */
		if (!process->was_missed && access(php.path.text, F_OK) < 0) {
			process->was_missed = true;
			process->identified = false;
		}
		return;
	}

	/* An exec is reported before the new program is mapped. */
	process->identified = stat.code_start && stat.stack_start;
	if (!process->identified)
		return;
	if (!process->is_apache)
		php.load_bias = stat.code_start - php.binary->build->code_start;
	else if (!apache_find_php(attacher->binaries, process->pid, &stat, &php))
		return;
	process->image = image_join(attacher, &php, stat.stack_start);
	/* opcache.huge_code_pages copies the lowest code in a process, and our probes with it. */
	if (process->image && process->is_apache && php.load_bias < stat.code_start)
		image_refuse(process->image,
		             "Apache's libraries lie below its executable, where a probe could harm "
		             "it: give it a limited stack (ulimit -s 8192)");
}

bool process_is_in_request(const struct process *process)
{
	return image_read_active(process->image, process->pid) > 0 && worker_has_served(process);
}

/* Its traps have just gone in. Whatever it served before is lost, but for a request that still runs. */
static void catch_up(struct attacher *attacher, struct process *process)
{
	process->trapped = true;
	if (!worker_has_served(process))
		return;
	if (!process->predates_us)
		attacher->losses->counts[LOSS_late_attach]++;
	if (!process->introduced && !process->adoptee && process_is_in_request(process))
		process_start_adoption(attacher, process);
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

static void note_copied_code(struct image *image)
{
	static const char cause[] = "opcache.huge_code_pages moved PHP's code to where uprobes are silent";

	if (!image->uses_breakpoints && (image->edges_copied || image->errors_copied))
		image_set_trouble(
			image, "%s are not seen: %s; turn it off, or use --request-probes breakpoint",
			image->edges_copied ? "requests" : "exceptions and fatal errors' stacks", cause);
	if (image->queries_copied)
		image_set_trouble(image, "MySQL queries are seen only as waits: %s; turn it off", cause);
}

/* `missed`: what goes unseen if they could not be attached. */
static bool keep_uprobes(struct attacher *attacher, struct process *process, struct probe_fds *probes,
                         int error, const char *missed)
{
	if (!error)
		return true;
	closer_take(attacher->closer, probes);
	if (error != -ESRCH)
		image_set_trouble(process->image, "%s are missed: the kernel refused a uprobe (%s)", missed,
		                  strerror(-error));
	return false;
}

/* Whether it has the probes now. */
static bool probe_queries(struct attacher *attacher, struct process *process)
{
	const struct image *image = process->image;

	process->queries_rest = attacher->queries_rest;
	if (process->queries_rest)
		return false;

	int error = uprobes_attach_queries(attacher->programs, image->file_fd, &image->build.mysqlnd_probes,
	                                   process->pid, &process->query_traps);
	return keep_uprobes(attacher, process, &process->query_traps, error, "MySQL queries");
}

void process_rest_queries(struct attacher *attacher, struct process *process)
{
	if (attacher->queries_rest && process->query_traps.count) {
		closer_take(attacher->closer, &process->query_traps);
		process->queries_rest = true;
	} else if (process->queries_rest) {
		probe_queries(attacher, process);
	}
}

static void probe_requests(struct attacher *attacher, struct process *process)
{
	const struct image *image = process->image;
	int error = uprobes_attach_worker(attacher->programs, image->file_fd, image->build.site_offsets,
	                                  ENGINE_SITE_COUNT, process->pid, &process->own_traps);

	if (keep_uprobes(attacher, process, &process->own_traps, error, "requests"))
		catch_up(attacher, process);
}

bool process_lacks_query_traps(const struct process *process)
{
	return image_links_mysqlnd(process->image) && !process->image->queries_copied &&
	       !process->query_traps.count && !process->queries_rest;
}

static enum process_step trap_worker(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;
	bool lacks_edges = !image->uses_breakpoints && !image->edges_copied;
	bool lacks_queries = process_lacks_query_traps(process);

	if ((lacks_edges || lacks_queries) && closer_is_behind(attacher->closer))
		return PROCESS_WAITING;
	/* Its breakpoints were inherited, and so may have seen requests that these probes did not. */
	if (lacks_queries && probe_queries(attacher, process) && process->trapped && !process->predates_us &&
	    worker_has_served(process))
		attacher->losses->counts[LOSS_late_attach]++;
	if (lacks_edges)
		probe_requests(attacher, process);
	/* Without this one a fatal error is still seen at the request's end, only with no stack. */
	if (image->uses_breakpoints)
		spares_fill(attacher->spares, process->pid, image_site(image, SITE_BAILOUT));
	return PROCESS_DONE;
}

/* The probes are on the library's file, so only workers from before those went in have missed anything. */
static enum process_step attach_to_apache(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;

	if (worker_read_role(process) != ROLE_SETTLED)
		return PROCESS_WAITING;
	/* A restart loads the extensions again, and may load others. */
	if (process->is_worker && (image_survey(attacher, image, process->pid, true) || !image->trapped_ns))
		image->trapped_ns = clock_monotonic_ns();
	if (attacher->programs && process->is_worker && process->since_ns < image->trapped_ns)
		catch_up(attacher, process);
	process->trapped = true;
	return PROCESS_DONE;
}

static enum process_step set_inherited_traps(struct attacher *attacher, struct process *process)
{
	const struct image *image = process->image;

	process->in_doubt &= image->uses_breakpoints && image->free_registers >= 0;
	if (process->in_doubt && resolve_doubt(process) == PROCESS_TORN)
		return PROCESS_TORN;
	if (image->uses_breakpoints && !process->trapped && !process->in_doubt)
		arm(attacher, process);
	return PROCESS_DONE;
}

enum process_step process_attach(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;

	if (!image_is_supported(image))
		return PROCESS_DONE;
	if (!image->proven && !image_prove(attacher, image, process->pid))
		return PROCESS_WAITING;
	if (image_is_script(image))
		return script_attach(attacher, process);
	if (attacher->programs && !image->has_sites)
		image_add_sites(attacher, image);
	if (image->sites_trouble)
		return PROCESS_WAITING;
	if (image->php.sapi == SAPI_APACHE)
		return attach_to_apache(attacher, process);
	if (attacher->programs && set_inherited_traps(attacher, process) == PROCESS_TORN)
		return PROCESS_TORN;

	enum server_role role = worker_read_role(process);
	if (!image->settled && image_survey(attacher, image, process->pid, role != ROLE_STARTING) &&
	    role != ROLE_STARTING && !process->predates_us)
		attacher->losses->counts[LOSS_late_attach]++;
	if (role != ROLE_SETTLED)
		return PROCESS_WAITING;
	if (!process->is_worker || !image->settled)
		return PROCESS_DONE;
	note_copied_code(image);
	return attacher->programs ? trap_worker(attacher, process) : PROCESS_DONE;
}

void process_disarm(struct attacher *attacher, struct process *process)
{
	spares_drop(attacher->spares, process->pid);
	probe_fds_close(&process->traps);
	probe_fds_close(&process->own_traps);
	process->trapped = false;
	process->in_doubt = false;
}

void process_start_adoption(struct attacher *attacher, struct process *process)
{
	process->adoptee = programs_add_adoptee(attacher->programs, process->pid, &process->image->php) == 0;
	if (process->adoptee)
		probe_fds_add(&process->alias,
		              programs_open_alias(attacher->programs, process->pid, process->pid));
}

void process_stop_adoption(struct attacher *attacher, struct process *process)
{
	if (process->adoptee)
		programs_remove_adoptee(attacher->programs, process->pid);
	process->adoptee = false;
	probe_fds_close(&process->alias);
}

void process_detach(struct attacher *attacher, struct process *process)
{
	if (!process->image)
		return;
	process_stop_adoption(attacher, process);
	/* An exec takes the breakpoints away, but their registers stay reserved until we close them. */
	if (!process->gone_ns && (process->image->uses_breakpoints || image_is_script(process->image)))
		process_disarm(attacher, process);
	spares_drop(attacher->spares, process->pid);
	closer_take(attacher->closer, &process->own_traps);
	closer_take(attacher->closer, &process->query_traps);
	/* A master that goes into the background lives on in its child. */
	if (process->in_pool)
		closer_take(attacher->closer, &process->traps);
	else
		probe_fds_move(&process->image->inherited, &process->traps);
}
