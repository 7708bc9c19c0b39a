/*
 * Times what one hit of each kind of trap adds, in a hot loop on one CPU.
 * Prints a line "NAME NANOSECONDS" for each kind in each round. bench/cost/traps.py reads them.
 */
#include <bpf/bpf.h>
#include <err.h>
#include <sched.h>
#include <sys/wait.h>

#include "bench/hit/operations.h"
#include "bench/hit/traps.h"
#include "collector/kernel/programs.h"
#include "common/clock.h"
#include "common/memory.h"
#include "handlers.skel.h"

#define ROUNDS 61
/* Few, so that most batches are not preempted and their median is undisturbed. */
#define BATCH 100
#define CROWD 256
/* Seldom enough for the interrupt to find the CPU as a sample does. */
#define CLOCK_PERIOD_NS (5 * NS_PER_MS)

static struct handlers *handlers;

static uint64_t hits(void)
{
	return *(volatile __u64 *)&handlers->bss->hits;
}

static double time_ns(void (*operation)(void))
{
	operation();

	int64_t began_ns = clock_monotonic_ns();
	for (int i = 0; i < BATCH; i++)
		operation();
	return (double)(clock_monotonic_ns() - began_ns) / BATCH;
}

/* A trap that did not fire would be cheap too. */
static double time_trapped_ns(void (*operation)(void))
{
	uint64_t before = hits();
	double each_ns = time_ns(operation);

	if (hits() - before < BATCH)
		errx(1, "a trap fired %llu times of %d", (unsigned long long)(hits() - before), BATCH);
	return each_ns;
}

static void report(const char *name, double ns)
{
	printf("%s %.1f\n", name, ns);
}

static void report_site(const char *name, void (*site)(void))
{
	report(name, time_trapped_ns(site) - time_ns(site_plain));
}

static void time_debug_registers(void)
{
	void (*const sites[])(void) = {site_breakpoint, site_empty, site_maps, site_frames};
	int fds[ARRAY_LENGTH(sites)];
	double write_ns = time_ns(write_watched_word);
	double switch_ns = time_ns(switch_and_return);

	fds[0] = trap_watchpoint(handlers->progs.empty_event, &watched_word);
	report("watchpoint", time_trapped_ns(write_watched_word) - write_ns);
	close(fds[0]);

	/* A thread's registers are loaded and cleared at each switch. */
	for (size_t i = 0; i < ARRAY_LENGTH(sites); i++) {
		fds[i] = trap_breakpoint(handlers->progs.empty_event, sites[i]);
		printf("switch_%zu %.1f\n", i + 1, time_ns(switch_and_return) - switch_ns);
	}
	report_site("breakpoint", site_breakpoint);
	for (size_t i = 0; i < ARRAY_LENGTH(sites); i++)
		close(fds[i]);
}

static struct bpf_prog_info statistics_of(const struct bpf_program *program)
{
	struct bpf_prog_info info = {0};
	__u32 size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) < 0)
		err(1, "cannot read a program's statistics");
	return info;
}

static void time_tracepoint(void)
{
	const struct bpf_program *program = handlers->progs.empty_tracepoint;
	double plain_ns = time_ns(send_ignored_signal);
	CLEANUP(closep) int link_fd = trap_signal_tracepoint(program);
	double trapped_ns = time_trapped_ns(send_ignored_signal);
	struct bpf_prog_info before = statistics_of(program);
	CLEANUP(closep) int statistics_fd = bpf_enable_stats(BPF_STATS_RUN_TIME);

	if (link_fd < 0 || statistics_fd < 0)
		err(1, "cannot switch BPF's statistics on");
	report("statistics", time_trapped_ns(send_ignored_signal) - trapped_ns);
	report("tracepoint", trapped_ns - plain_ns);

	struct bpf_prog_info after = statistics_of(program);
	report("statistics_booked",
	       (double)(after.run_time_ns - before.run_time_ns) / (double)(after.run_cnt - before.run_cnt));
}

/* The interrupt shows as a gap between readings of the time. */
static void time_clock(void)
{
	CLEANUP(closep) int fd = trap_clock(handlers->progs.empty_event, CLOCK_PERIOD_NS);
	uint64_t before = hits();
	int64_t latest_ns = clock_monotonic_ns();
	int64_t earlier_ns = latest_ns;
	int64_t deadline_ns = latest_ns + NS_PER_S;

	while (hits() == before) {
		earlier_ns = latest_ns;
		latest_ns = clock_monotonic_ns();
		if (latest_ns > deadline_ns)
			errx(1, "the clock did not fire");
	}
	report("clock", (double)(clock_monotonic_ns() - earlier_ns));
	closep(&fd);
}

static void run_round(void)
{
	report_site("uprobe_emulated", site_empty);
	report_site("uprobe_stepped", site_stepped);
	report_site("uprobe_maps", site_maps);
	report_site("uprobe_frames", site_frames);
	report("uprobe_link", (time_trapped_ns(site_crowded) - time_trapped_ns(site_empty)) / (CROWD - 1));
	report("process_vm_readv", time_ns(read_childs_frames));
	time_debug_registers();
	time_tracepoint();
	time_clock();
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(1, "cannot stay on one CPU");
}

static void load_handlers(void)
{
	handlers = handlers__open();
	if (!handlers)
		err(1, "cannot open the BPF programs");
	bpf_program__set_expected_attach_type(handlers->progs.empty_uprobe, ATTACH_UPROBE_MULTI);
	bpf_program__set_expected_attach_type(handlers->progs.maps_uprobe, ATTACH_UPROBE_MULTI);
	bpf_program__set_expected_attach_type(handlers->progs.frames_uprobe, ATTACH_UPROBE_MULTI);
	if (handlers__load(handlers) < 0)
		err(1, "cannot load the BPF programs");
	handlers->bss->innermost_frame = (uintptr_t)innermost_frame;
}

int main(void)
{
	stay_on_this_cpu();
	if (operations_prepare() < 0)
		err(1, "cannot start a child");
	load_handlers();

	int crowd_fd = trap_crowd(handlers->progs.empty_uprobe, site_crowded, CROWD - 1);
	trap_uprobe(handlers->progs.empty_uprobe, site_crowded);
	trap_uprobe(handlers->progs.empty_uprobe, site_empty);
	trap_uprobe(handlers->progs.empty_uprobe, site_stepped);
	trap_uprobe(handlers->progs.maps_uprobe, site_maps);
	trap_uprobe(handlers->progs.frames_uprobe, site_frames);
	for (int round = 0; round < ROUNDS; round++)
		run_round();

	/* Their ends must not disturb the next measurement. */
	close(crowd_fd);
	for (int i = 0; i < CROWD - 1; i++)
		wait(NULL);
	return 0;
}
