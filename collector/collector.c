#include "collector/collector.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "collector/output/link_end.h"
#include "collector/output/pools.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* With the time that a write takes, a request is in the store within a second of its end. */
#define FLUSH_NS (500 * NS_PER_MS)
#define FLUSHES_PER_SECOND 2

struct collector {
	const struct collector_config *config;
	struct losses losses;
	struct losses stored_losses;
	struct programs *programs;
	struct cpus *cpus;
	struct targets *targets;
	struct store *store;
	struct writer *writer;
	struct endpoint_namer *namer;
	struct assembler *assembler;
	struct link_end *link; /* NULL while there is no HTTP process */
	int signal_fd;
	int64_t started_ns;
	int64_t drained_ns; /* all records from before this have been read */
	int64_t flushes;
};

static void collector_clear(struct collector *collector)
{
	link_end_free(collector->link);
	assembler_free(collector->assembler);
	endpoint_namer_free(collector->namer);
	writer_free(collector->writer);
	store_free(collector->store);
	targets_free(collector->targets);
	cpus_free(collector->cpus);
	programs_free(collector->programs);
	closep(&collector->signal_fd);
}

static void remember_route(void *context, struct text *service, struct text *pattern)
{
	struct collector *collector = context;

	batch_remember_route(writer_batch(collector->writer), service, pattern);
}

static void restore_route(void *namer, const char *service, const char *pattern)
{
	endpoint_namer_restore(namer, service, pattern);
}

static int start_server(struct collector *collector)
{
	int fd = collector->config->start_server(collector->config->server_context);

	if (fd < 0)
		return fd;
	collector->link = link_end_new(fd);
	return 0;
}

/* Before any thread starts, so that all of them leave these signals to the descriptor. */
static int catch_signals(struct collector *collector)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	collector->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return collector->signal_fd < 0 ? log_failure(-errno, "cannot catch signals (%s)", strerror(errno))
	                                : 0;
}

/* The database comes last, so that no file is made by a start that fails for another reason. */
static int set_up(struct collector *collector)
{
	const struct collector_config *config = collector->config;
	int error = catch_signals(collector);

	if (!error)
		error = programs_load(&collector->programs);
	if (!error)
		error = cpus_open(programs_fds(collector->programs), config->hz, &collector->cpus);
	if (!error)
		error = targets_open(&config->targets, collector->programs, collector->cpus,
		                     &collector->losses, &collector->targets);
	if (!error)
		error = store_open_writer(config->db_path, &config->limits, &collector->store);
	if (error)
		return error;

	collector->namer = endpoint_namer_new(&config->endpoints, remember_route, collector);
	store_each_route(collector->store, restore_route, collector->namer);
	error = writer_start(collector->store, &collector->losses, &collector->writer);
	if (error)
		return error;

	collector->assembler = assembler_new(&(struct assembler_config){
		.targets = collector->targets,
		.namer = collector->namer,
		.writer = collector->writer,
		.losses = &collector->losses,
		.epoch = &programs_shared(collector->programs)->epoch,
		.hz = config->hz,
	});
	targets_scan(collector->targets);
	/* Loading and decoding took megabytes that are not needed again. */
	malloc_trim(0);
	return start_server(collector);
}

/* Whether the ring is empty. */
static bool drain(struct collector *collector)
{
	int64_t now_ns = clock_monotonic_ns();

	if (programs_read_ring(collector->programs, assembler_take, collector->assembler) == -EAGAIN)
		return false;
	collector->drained_ns = now_ns;
	programs_count_losses(collector->programs, &collector->losses);
	return true;
}

static void store_losses(struct collector *collector)
{
	programs_count_losses(collector->programs, &collector->losses);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		int64_t count = collector->losses.counts[loss] - collector->stored_losses.counts[loss];

		if (count)
			batch_count_loss(writer_batch(collector->writer), clock_unix_us(), loss_name(loss),
			                 count);
	}
	collector->stored_losses = collector->losses;
}

static void store_pool(void *writer, struct text *service, const struct pool_reading *reading)
{
	struct series *series = series_new(service, NULL, NULL);

	batch_count_pool(writer_batch(writer), clock_unix_us(), series, reading);
	series_unref(series);
}

static void each_second(struct collector *collector)
{
	if (cpus_refresh(collector->cpus))
		targets_scan(collector->targets);
	/* A dying worker's last record may follow the news of its exit by a moment. */
	targets_tidy(collector->targets, collector->drained_ns - FLUSH_NS);
	assembler_tidy(collector->assembler);
	pools_read(collector->targets, collector->assembler, store_pool, collector->writer);
	if (!collector->link)
		start_server(collector);
}

static void flush(struct collector *collector)
{
	if (++collector->flushes % FLUSHES_PER_SECOND == 0)
		each_second(collector);
	assembler_flush_scripts(collector->assembler, collector->drained_ns, false);
	store_losses(collector);
	writer_flush(collector->writer);
}

static void serve_link(struct collector *collector)
{
	struct answer_sources sources = {collector->targets, collector->assembler, &collector->losses,
	                                 collector->started_ns};

	if (link_end_serve(collector->link, &sources) < 0) {
		log_warning("the HTTP process has ended; collecting goes on, and another will be started");
		link_end_free(TAKE(collector->link));
	}
}

static void run(struct collector *collector)
{
	enum {
		SIGNALS,
		LINK,
		RING,
		PROCESSES,
		SOURCE_COUNT
	};
	int64_t flush_ns = clock_monotonic_ns() + FLUSH_NS;
	struct pollfd sources[SOURCE_COUNT] = {
		[SIGNALS] = {.fd = collector->signal_fd, .events = POLLIN},
		[RING] = {.fd = programs_ring_fd(collector->programs), .events = POLLIN},
		[PROCESSES] = {.fd = cpus_fd(collector->cpus), .events = POLLIN},
	};

	while (!sources[SIGNALS].revents) {
		targets_update(collector->targets);

		bool drained = drain(collector);
		if (sources[LINK].revents)
			serve_link(collector);
		if (clock_monotonic_ns() >= flush_ns) {
			flush(collector);
			flush_ns = clock_monotonic_ns() + FLUSH_NS;
		}

		int64_t due_ns = targets_due_ns(collector->targets);
		int64_t wait_ns = (due_ns < flush_ns ? due_ns : flush_ns) - clock_monotonic_ns();
		sources[LINK] = collector->link ? link_end_poll(collector->link) : (struct pollfd){.fd = -1};
		ppoll(sources, SOURCE_COUNT,
		      &(struct timespec){.tv_nsec = drained && wait_ns > 0 ? wait_ns : 0}, NULL);
	}
	drain(collector);
	assembler_flush_scripts(collector->assembler, collector->drained_ns, true);
	store_losses(collector);
}

int collector_run(const struct collector_config *config)
{
	CLEANUP(collector_clear)
	struct collector collector = {.config = config, .signal_fd = -1, .started_ns = clock_monotonic_ns()};
	int error = set_up(&collector);

	if (!error)
		run(&collector);
	return error;
}
