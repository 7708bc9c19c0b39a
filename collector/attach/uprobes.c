#include "collector/attach/uprobes.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "collector/discover/procfs.h"
#include "collector/kernel/perf.h"
#include "common/memory.h"

/* BPF_LINK_CREATE's arguments for a uprobe_multi link, which libbpf 1.1 has no wrapper for. */
struct multi_link_attributes {
	uint32_t program_fd;
	uint32_t target_fd;
	uint32_t attach_type;
	uint32_t flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t counter_offsets;
	uint64_t cookies;
	uint32_t count;
	uint32_t uprobe_flags;
	uint32_t pid;
	uint32_t padding;
};

static int attach_multi(int program_fd, const char *path, const uint64_t *offsets, const uint64_t *cookies,
                        size_t count, pid_t pid)
{
	struct multi_link_attributes attributes = {
		.program_fd = program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.pid = pid,
	};
	int fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return fd < 0 ? -errno : fd;
}

static int perf_type(void)
{
	static int type = -1;
	char text[16];

	if (type < 0 && read_small_file("/sys/bus/event_source/devices/uprobe/type", text, sizeof(text)) > 0)
		type = (int)strtol(text, NULL, 10);
	return type;
}

/* Never with `inherit`: that makes the target's fork() fail. */
static int attach_perf(int program_fd, const char *path, uint64_t offset, pid_t pid)
{
	struct perf_event_attr attributes = {
		.type = perf_type(),
		.uprobe_path = (uintptr_t)path,
		.probe_offset = offset,
	};

	if (perf_type() < 0)
		return -EOPNOTSUPP;
	/* The program runs on every CPU, whichever is named. */
	return perf_open(attributes, pid, pid < 0 ? 0 : -1, program_fd);
}

int uprobes_attach_worker(const struct programs *programs, int file_fd, const uint64_t *offsets, size_t count,
                          pid_t worker, struct probe_fds *ret)
{
	const struct program_fds *fds = programs_fds(programs);
	struct proc_path path = proc_path_of_fd(file_fd);
	int error = probe_fds_add(ret, attach_multi(fds->uprobes, path.text, offsets, NULL, count, worker));

	if (!error || error == -ESRCH)
		return error;

	/* Before Linux 6.6. */
	error = 0;
	for (size_t i = 0; !error && i < count; i++)
		error = probe_fds_add(ret, attach_perf(fds->uprobe, path.text, offsets[i], worker));
	return error;
}

int uprobes_attach_queries(const struct programs *programs, int file_fd, const struct library_probes *probes,
                           pid_t worker, struct probe_fds *ret)
{
	const struct program_fds *fds = programs_fds(programs);
	struct proc_path path = proc_path_of_fd(file_fd);
	uint64_t offsets[LIBRARY_PROBES_MAX];
	uint64_t sites[LIBRARY_PROBES_MAX];
	size_t count = 0;

	for (const struct library_probe *probe = probes->probes; probe < probes->probes + probes->count;
	     probe++) {
		if (probe->follows_answer && programs_follow_sockets(programs))
			continue;
		offsets[count] = probe->offset;
		sites[count++] = probe->site;
	}

	int error = probe_fds_add(ret,
	                          attach_multi(fds->library_sites, path.text, offsets, sites, count, worker));
	if (!error || error == -ESRCH)
		return error;

	error = 0;
	for (size_t i = 0; !error && i < count; i++)
		error = probe_fds_add(ret, attach_perf(fds->library[sites[i]], path.text, offsets[i],
		                                       worker ? worker : -1));
	return error;
}

int uprobe_attach_library(int program_fd, int file_fd, uint64_t offset)
{
	return attach_perf(program_fd, proc_path_of_fd(file_fd).text, offset, -1);
}

bool uprobes_exist(void)
{
	return perf_type() >= 0;
}

/* A kernel that knows such links gets as far as finding that the path is no file. */
bool uprobes_can_share_a_link(const struct programs *programs)
{
	return attach_multi(programs_fds(programs)->uprobes, "/", &(uint64_t){0}, NULL, 1, 0) == -EBADF;
}

int uprobe_attach_process(int program_fd, int file_fd, uint64_t offset, pid_t pid)
{
	return attach_perf(program_fd, proc_path_of_fd(file_fd).text, offset, pid);
}
