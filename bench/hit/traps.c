#include "bench/hit/traps.h"

#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/kernel/perf.h"
#include "collector/kernel/uprobe_link.h"

/* From the linker. Code is as far from it as from the start of the file. */
extern const char __executable_start[];

static int checked(int fd, const char *what)
{
	if (fd < 0)
		errx(1, "cannot set %s: %s", what, strerror(-fd));
	return fd;
}

/* A uprobe_multi link, as the collector uses. */
int trap_uprobe(const struct bpf_program *program, void (*site)(void))
{
	uint64_t offset = (uintptr_t)site - (uintptr_t)__executable_start;
	int fd = uprobe_link_open(bpf_program__fd(program), "/proc/self/exe", &offset, NULL, 1, getpid());

	return checked(fd, "a uprobe_multi link (Linux 6.6)");
}

/* Closing a link takes long, so each child closes its own. */
int trap_crowd(const struct bpf_program *program, void (*site)(void), int count)
{
	struct timeval patience = {.tv_sec = 30};
	int ends[2];
	char attached = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ||
	    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0)
		err(1, "cannot make a socket");
	for (int i = 0; i < count; i++) {
		pid_t child = fork();

		if (child == 0) {
			close(ends[0]);
			trap_uprobe(program, site);
			_exit(write(ends[1], &attached, 1) != 1 || read(ends[1], &attached, 1) < 0);
		}
		if (child < 0)
			err(1, "cannot start a child");
	}
	close(ends[1]);
	for (int i = 0; i < count; i++) {
		if (recv(ends[0], &attached, 1, 0) != 1)
			errx(1, "a child set no uprobe");
	}
	return ends[0];
}

static int set_debug_register(const struct bpf_program *program, uint32_t type, uintptr_t address)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = type,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.exclude_kernel = 1,
	};

	return checked(perf_open(attributes, 0, -1, bpf_program__fd(program)), "a debug register");
}

int trap_breakpoint(const struct bpf_program *program, void (*site)(void))
{
	return set_debug_register(program, HW_BREAKPOINT_X, (uintptr_t)site);
}

int trap_watchpoint(const struct bpf_program *program, const volatile uint64_t *word)
{
	return set_debug_register(program, HW_BREAKPOINT_W, (uintptr_t)word);
}

int trap_clock(const struct bpf_program *program, uint64_t period_ns)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = period_ns};

	return checked(perf_open(attributes, 0, -1, bpf_program__fd(program)), "a clock");
}

int trap_signal_tracepoint(const struct bpf_program *program)
{
	return checked(bpf_raw_tracepoint_open("signal_generate", bpf_program__fd(program)), "a tracepoint");
}
