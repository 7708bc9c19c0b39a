#include "collector/kernel/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "common/memory.h"

int perf_open(struct perf_event_attr attributes, pid_t pid, int cpu, int program_fd)
{
	attributes.size = sizeof(attributes);

	CLEANUP(closep)
	int fd = syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 || (program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0))
		return -errno;
	return take_fd(&fd);
}
