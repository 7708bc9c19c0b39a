#include "collector/native/probes.h"

#include <errno.h>
#include <sys/param.h>

#include "collector/attach/uprobes.h"
#include "common/clock.h"
#include "common/memory.h"

/* A timed call takes two traps, about 10 µs. At this rate that is 2% of a CPU. */
#define CALLS_PER_SECOND_MAX 2000
/* A probe that was shed, or whose library may yet be loaded, is tried again; each shedding doubles this. */
#define RETRY_NS (60 * NS_PER_S)
#define DOUBLINGS_MAX 6

static void set_trouble(struct timed_function *timed, const char *reason, int64_t retry_ns)
{
	free(timed->trouble);
	timed->trouble = memory_printf("%s is not timed: %s", timed->function, reason);
	timed->due_ns = clock_monotonic_ns() + retry_ns;
}

/*
 * A program that moves its code to huge pages would copy our breakpoints along if it executed itself again,
 * and die of them. It shows by memory of no file right beside its code.
 */
static bool has_moved_code(const struct address_space *space, const struct region *region)
{
	for (const struct region *other = space->regions; other < space->regions + space->count; other++) {
		bool is_copy = !other->path[0] || is_huge_page_path(other->path);

		if (is_copy && (other->end == region->start || other->start == region->end))
			return true;
	}
	return false;
}

static const char *attach_in(struct timed_function *timed, const struct address_space *space,
                             const struct region *region, const struct module *module, uint64_t function,
                             const struct programs *programs)
{
	CLEANUP(closep) int fd = region_open(space->pid, region);
	struct probe_sites sites;

	if (has_moved_code(space, region))
		return "this program has moved its code, where a probe could kill it";

	const char *obstacle = probe_sites_find(fd, module->frames, function, &sites);
	if (obstacle)
		return obstacle;
	for (size_t i = 0; i < sites.count; i++) {
		const struct program_fds *fds = programs_fds(programs);
		int program_fd = i + 1 == sites.count ? fds->native_call : fds->native_return;

		if (probe_fds_add(&timed->fds,
		                  uprobe_attach_process(program_fd, fd, sites.offsets[i], space->pid)) < 0)
			return "the kernel refused a uprobe";
	}
	timed->sites = sites;
	timed->file_start = region->start - region->offset;
	timed->address = timed->file_start + sites.offsets[sites.count - 1];
	return NULL;
}

void timed_function_attach(struct timed_function *timed, pid_t pid, const struct programs *programs,
                           struct unwinder *unwinder, struct closer *closer)
{
	struct address_space *space = unwinder_space(unwinder, pid);
	const char *obstacle = "neither the program nor its libraries have such a symbol";

	address_space_read(space);
	for (const struct region *region = space->regions; region < space->regions + space->count; region++) {
		const struct module *module =
			region->file.inode ? modules_get(unwinder_modules(unwinder), pid, region) : NULL;
		uint64_t function =
			module && module->frames ? symbol_table_find(&module->symbols, timed->function) : 0;
		uint64_t offset;

		if (function && call_frames_offset_of(module->frames, function, &offset) &&
		    offset - region->offset < region->end - region->start) {
			obstacle = attach_in(timed, space, region, module, function, programs);
			break;
		}
	}
	if (obstacle) {
		closer_take(closer, &timed->fds);
		set_trouble(timed, obstacle, RETRY_NS);
	} else {
		free(TAKE(timed->trouble));
	}
}

bool timed_function_traps_at(const struct timed_function *timed, uint64_t address)
{
	for (size_t i = 0; i < timed->sites.count; i++) {
		if (timed->file_start + timed->sites.offsets[i] == address)
			return true;
	}
	return false;
}

bool call_rate_count(struct call_rate *rate, int64_t at_ns, int64_t calls)
{
	if (at_ns - rate->since_ns >= NS_PER_S)
		*rate = (struct call_rate){.since_ns = at_ns};
	rate->calls += calls;
	return rate->calls > CALLS_PER_SECOND_MAX;
}

void timed_function_shed(struct timed_function *timed, struct closer *closer)
{
	closer_take(closer, &timed->fds);
	set_trouble(timed,
	            "its probes fired for over 2,000 calls a second and were shed; they will be tried again",
	            RETRY_NS << MIN(timed->sheddings, DOUBLINGS_MAX));
	timed->sheddings++;
}

void timed_function_clear(struct timed_function *timed, struct closer *closer)
{
	closer_take(closer, &timed->fds);
	free(TAKE(timed->trouble));
}
