#include "collector/discover/script.h"

#include <errno.h>

#include "collector/attach/breakpoints.h"
#include "collector/discover/survey.h"
#include "collector/naming/commands.h"
#include "common/memory.h"

static uint64_t read_pointer(pid_t pid, uint64_t address)
{
	return process_read_number(pid, address, sizeof(uint64_t));
}

/* NULL until it is set. */
static struct text *read_name(const struct process *process)
{
	const struct image *image = process->image;
	uint64_t arguments =
		read_pointer(process->pid, image->php.sapi_globals + image->build.layout.sg_arguments);
	char path[NAME_BYTES_MAX];

	if (process_read_string(process->pid, read_pointer(process->pid, arguments), path, sizeof(path)) < 0)
		return NULL;
	return script_name(path);
}

/* Not by uprobes: a script may exec its own file, which may then copy them to huge pages and die of them. */
static void trap_linked_queries(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;
	const struct library_probes *queries = &image->build.mysqlnd_probes;
	int error = 0;

	for (const struct library_probe *probe = queries->probes;
	     !error && probe < queries->probes + queries->count; probe++) {
		int program_fd = programs_fds(attacher->programs)->library_breakpoint[probe->site];

		if (program_fd)
			error = probe_fds_add(&process->own_traps,
			                      breakpoint_set_own(program_fd, process->pid,
			                                         image->load_bias + probe->address));
	}
	if (error)
		probe_fds_close(&process->own_traps);
	if (error && error != -ESRCH)
		image_set_trouble(image, TROUBLE_SCRIPT_QUERIES);
}

/* The kernel programs take it on as soon as they see it run PHP code. */
static void offer(struct attacher *attacher, struct process *process)
{
	process->trapped = true;
	process_start_adoption(attacher, process);
	if (attacher->use_breakpoints)
		trap_linked_queries(attacher, process);
	if (!process->adoptee)
		attacher->losses->counts[LOSS_threads_full]++;
}

enum process_step script_attach(struct attacher *attacher, struct process *process)
{
	struct image *image = process->image;
	bool offered_late = !process->trapped;

	if (!process->trapped && attacher->programs)
		offer(attacher, process);
	if (image->settled)
		return PROCESS_DONE;

	bool running = image_read_active(process->image, process->pid) > 0;
	bool probed_late = image_survey(attacher, image, process->pid, running);
	if (!running)
		return PROCESS_WAITING;
	if ((offered_late || probed_late) && !process->predates_us)
		attacher->losses->counts[LOSS_late_attach]++;
	if (!image->script)
		image->script = read_name(process);
	return PROCESS_DONE;
}
