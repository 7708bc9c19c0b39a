#include "collector/collector.h"

#include <errno.h>
#include <linux/capability.h>
#include <malloc.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "collector/doze.h"
#include "collector/output/link_end.h"
#include "collector/output/pools.h"
#include "collector/own_process.h"
#include "collector/shedding/shedder.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "offsets/layouts.h"

/* A request is to be in the store within 2 s of its end. This leaves a second for the write. */
#define FLUSH_NS NS_PER_S
/* A dying worker's last record may follow the news of its exit by a moment. */
#define LAST_RECORD_NS (500 * NS_PER_MS)
/* How soon a slow request is noticed. */
#define TEND_NS (100 * NS_PER_MS)
#define FLOOD_BATCH_BYTES (2 << 20)
/* Enough for a full ring. Under load it is never empty. */
#define LAST_READS_MAX 32

struct collector {
	const struct collector_config *config;
	struct losses losses;
	struct programs *programs;
	struct cpus *cpus;
	struct targets *targets;
	struct natives *natives; /* NULL unless native code is sampled */
	struct tracer *tracer;   /* NULL without a store */
	struct writer *writer;
	struct metrics *metrics;
	struct endpoint_namer *namer;
	struct assembler *assembler;
	struct shedder *shedder;
	struct doze doze;
	struct link_end *link; /* NULL while there is no HTTP process */
	int served_opening;    /* of the database that it reads: see struct store_health */
	int signal_fd;
	int64_t started_ns;
	int64_t drained_ns; /* all records from before this have been read */
	int64_t wakeups;
};

/* When each thing is next due. */
struct timers {
	int64_t flush_ns;
	int64_t tend_ns; /* INT64_MAX if not before PHP stirs */
	int64_t end_ns;
};

static void collector_clear(struct collector *collector)
{
	link_end_free(collector->link);
	shedder_free(collector->shedder);
	assembler_free(collector->assembler);
	endpoint_namer_free(collector->namer);
	metrics_free(collector->metrics);
	writer_free(collector->writer);
	tracer_free(collector->tracer);
	targets_free(collector->targets);
	natives_free(collector->natives);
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
	const struct collector_hooks *hooks = &collector->config->hooks;

	if (!hooks->start_server)
		return 0;

	link_end_free(TAKE(collector->link));
	collector->served_opening = writer_health(collector->writer).opening;

	int fd = hooks->start_server(hooks->context, collector->served_opening != 0);
	if (fd < 0)
		return fd;
	collector->link = link_end_new(fd);
	return 0;
}

static int open_store(struct collector *collector)
{
	const struct collector_config *config = collector->config;
	struct custodian *custodian;
	int error = custodian_open(config->db_path, &config->limits, &custodian);

	if (error)
		return error;
	collector->tracer =
		tracer_new(&config->tracing, collector->programs, targets_spares(collector->targets));
	if (custodian_store(custodian) &&
	    store_each_route(custodian_store(custodian), restore_route, collector->namer) < 0)
		custodian_suspect(custodian);
	return writer_start(custodian, &collector->losses, &collector->writer);
}

/* The database comes last, so that no file is made by a start that fails for another reason. */
static int set_up(struct collector *collector)
{
	const struct collector_config *config = collector->config;
	struct native_sampling sampling = {natives_are_wanted(&config->natives), config->natives.php_frames};

	own_process_fit();
	collector->signal_fd = own_process_catch_signals();

	int error =
		collector->signal_fd < 0 ? collector->signal_fd : layouts_add_folder(config->layouts_folder);
	if (!error)
		error = programs_load(sampling, &collector->programs);
	if (!error && !own_process_has_capability(CAP_SYS_PTRACE))
		error = log_failure(
			-EPERM, "not permitted to read other processes: run as root, with CAP_SYS_PTRACE");
	if (!error)
		error = cpus_open(programs_fds(collector->programs), config->hz, &collector->cpus);
	if (!error)
		error = targets_open(&config->targets, collector->programs, collector->cpus,
		                     &collector->losses, &collector->targets);
	if (error)
		return error;

	collector->namer = endpoint_namer_new(&config->endpoints, remember_route, collector);
	if (config->hooks.take_batch)
		collector->writer = writer_new_direct(config->hooks.take_batch, config->hooks.context);
	else
		error = open_store(collector);
	if (error)
		return error;

	if (sampling.processes || sampling.php_frames)
		collector->natives = natives_new(&config->natives, collector->programs, &collector->losses);
	if (sampling.processes)
		targets_set_natives(collector->targets, collector->natives);
	collector->metrics = metrics_new();
	collector->assembler = assembler_new(&(struct assembler_config){
		.targets = collector->targets,
		.namer = collector->namer,
		.writer = collector->writer,
		.losses = &collector->losses,
		.tracer = collector->tracer,
		.natives = collector->natives,
		.epoch = &programs_shared(collector->programs)->epoch,
		.hz = config->hz,
	});
	programs_allow_detail(collector->programs, config->event_bytes_per_s);
	targets_scan(collector->targets);
	if (collector->natives)
		natives_tend(collector->natives);
	/* Loading and decoding took megabytes that are not needed again. */
	malloc_trim(0);
	collector->shedder = shedder_new(&(struct shedder_config){
		.budget_ppm = config->cost_budget_ppm,
		.programs = collector->programs,
		.targets = collector->targets,
		.assembler = collector->assembler,
		.losses = &collector->losses,
	});
	collector->doze = (struct doze){
		.programs = collector->programs,
		.cpus = collector->cpus,
		.losses = &collector->losses,
		.active_ns = clock_monotonic_ns(),
	};
	return start_server(collector);
}

/* Whether the ring is empty. */
static bool drain(struct collector *collector)
{
	int64_t now_ns = clock_monotonic_ns();

	if (programs_read_ring(collector->programs, assembler_take, collector->assembler) == -EAGAIN)
		return false;
	collector->drained_ns = now_ns;
	return true;
}

static void store_losses(struct collector *collector)
{
	programs_count_losses(collector->programs, &collector->losses);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		int64_t count = collector->losses.counts[loss] - collector->losses.stored[loss];

		if (count)
			batch_count_loss(writer_batch(collector->writer), clock_unix_us(), loss_name(loss),
			                 count);
		collector->losses.stored[loss] += count;
	}
}

/* Means are taken over the readings, so each second of a doze gets one too. */
static void store_pool(void *context, struct series *series, const struct pool_reading *reading)
{
	const struct collector *collector = context;
	int skipped_s = doze_skipped_s(&collector->doze, clock_monotonic_ns());
	struct pool_reading idle = *reading;

	idle.idle += idle.busy;
	idle.busy = 0;
	idle.queued = MIN(idle.queued, 0);
	for (int second = 0; second < skipped_s; second++)
		batch_count_pool(writer_batch(collector->writer), clock_unix_us(), series, &idle);
	batch_count_pool(writer_batch(collector->writer), clock_unix_us(), series, reading);
}

static void each_second(struct collector *collector)
{
	const struct collector_hooks *hooks = &collector->config->hooks;

	if (cpus_refresh(collector->cpus))
		targets_scan(collector->targets);
	targets_tidy(collector->targets, collector->drained_ns - LAST_RECORD_NS);
	assembler_tidy(collector->assembler);
	shedder_update(collector->shedder);
	programs_allow_detail(collector->programs, collector->config->event_bytes_per_s);
	if (collector->natives)
		natives_tend(collector->natives);
	pools_read(collector->targets, collector->assembler, store_pool, collector);
	if (hooks->take_target)
		targets_each(collector->targets, hooks->take_target, hooks->context);
	/* Having given up its privileges, the HTTP process cannot open another database. */
	if (!collector->link || collector->served_opening != writer_health(collector->writer).opening)
		start_server(collector);
}

/* Returns when to do so again. */
static int64_t flush(struct collector *collector)
{
	bool is_flooded = batch_size_bytes(writer_batch(collector->writer)) >= FLOOD_BATCH_BYTES;

	each_second(collector);
	assembler_flush_scripts(collector->assembler, collector->drained_ns, false);
	store_losses(collector);
	metrics_count(collector->metrics, writer_batch(collector->writer));
	writer_flush(collector->writer);
	/* What a flood's batches have freed lies between blocks that stay, and would stay resident too. */
	if (is_flooded)
		malloc_trim(0);

	bool may_doze = !collector->natives && !collector->config->hooks.take_batch &&
	                assembler_is_idle(collector->assembler);
	doze_try(&collector->doze, may_doze, clock_monotonic_ns());
	return clock_monotonic_ns() + (collector->doze.is_on ? DOZE_CHORES_NS : FLUSH_NS);
}

/* Returns when to do so again; INT64_MAX if not before PHP stirs. */
static int64_t tend_traces(struct collector *collector)
{
	bool busy = collector->tracer && assembler_tend_traces(collector->assembler, collector->drained_ns);

	return busy ? collector->drained_ns + TEND_NS : INT64_MAX;
}

/* Whether the HTTP process is still there. */
static bool serve_link(struct collector *collector)
{
	struct answer_sources sources = {
		.targets = collector->targets,
		.writer = collector->writer,
		.assembler = collector->assembler,
		.losses = &collector->losses,
		.tracer = collector->tracer,
		.metrics = collector->metrics,
		.shedder = collector->shedder,
		.started_ns = collector->started_ns,
		.ring_bytes = programs_ring_bytes(collector->programs),
		.wakeups = collector->wakeups,
		.dozing = collector->doze.is_on,
	};

	programs_count_losses(collector->programs, &collector->losses);
	if (link_end_serve(collector->link, &sources) < 0) {
		log_warning("the HTTP process has ended; collecting goes on, and another will be started");
		link_end_free(TAKE(collector->link));
	}
	return collector->link != NULL;
}

/* Does all that is due, and returns how long there is nothing to do. */
static int64_t work(struct collector *collector, struct timers *timers, bool link_is_ready)
{
	targets_update(collector->targets);

	bool drained = drain(collector);
	int64_t now_ns = clock_monotonic_ns();
	/* Any process on the host can wake us, but only PHP's own records are worth a look at it. */
	if (doze_check(&collector->doze, now_ns)) {
		timers->flush_ns = MIN(timers->flush_ns, now_ns + FLUSH_NS);
		if (timers->tend_ns == INT64_MAX)
			timers->tend_ns = 0;
	}
	if (drained && now_ns >= MIN(timers->tend_ns, timers->flush_ns))
		timers->tend_ns = tend_traces(collector);
	if (link_is_ready && !serve_link(collector))
		timers->flush_ns = MIN(timers->flush_ns, now_ns + FLUSH_NS);
	if (now_ns >= timers->flush_ns) {
		timers->flush_ns = flush(collector);
		/* A request may have started just before a doze. */
		return 0;
	}
	if (!drained)
		return 0;

	int64_t timer_ns = MIN(timers->flush_ns, MIN(timers->tend_ns, timers->end_ns));
	int64_t due_ns = MIN(targets_due_ns(collector->targets), timer_ns);
	int64_t wait_ns = due_ns - clock_monotonic_ns();
	return MAX(wait_ns, 0);
}

static void run(struct collector *collector)
{
	enum {
		SIGNALS,
		STOP,
		LINK,
		RING,
		PROCESSES,
		SOURCE_COUNT
	};
	const struct collector_config *config = collector->config;
	struct timers timers = {
		.flush_ns = clock_monotonic_ns() + FLUSH_NS,
		.end_ns = config->duration_ns ? clock_monotonic_ns() + config->duration_ns : INT64_MAX,
	};
	struct pollfd sources[SOURCE_COUNT] = {
		[SIGNALS] = {.fd = collector->signal_fd, .events = POLLIN},
		[STOP] = {.fd = config->hooks.stop_fd ? *config->hooks.stop_fd : -1, .events = POLLIN},
		[RING] = {.fd = programs_ring_fd(collector->programs), .events = POLLIN},
		[PROCESSES] = {.fd = cpus_fd(collector->cpus), .events = POLLIN},
	};

	if (config->hooks.started)
		config->hooks.started(config->hooks.context);
	while (!sources[SIGNALS].revents && !sources[STOP].revents && clock_monotonic_ns() < timers.end_ns) {
		int64_t wait_ns = work(collector, &timers, sources[LINK].revents != 0);

		sources[LINK] = collector->link ? link_end_poll(collector->link) : (struct pollfd){.fd = -1};
		ppoll(sources, SOURCE_COUNT, &(struct timespec){wait_ns / NS_PER_S, wait_ns % NS_PER_S},
		      NULL);
		collector->wakeups += wait_ns > 0;
	}
}

static void finish(struct collector *collector)
{
	struct signalfd_siginfo answered;

	while (read(collector->signal_fd, &answered, sizeof(answered)) > 0)
		continue;
	for (int round = 0; round < LAST_READS_MAX && !drain(collector); round++)
		continue;
	assembler_flush_scripts(collector->assembler, collector->drained_ns, true);
	if (collector->config->hooks.take_batch)
		assembler_flush_profiles(collector->assembler);
	store_losses(collector);
}

int collector_run(const struct collector_config *config)
{
	CLEANUP(collector_clear)
	struct collector collector = {.config = config, .signal_fd = -1, .started_ns = clock_monotonic_ns()};
	int error = set_up(&collector);

	if (error)
		return error;
	run(&collector);
	finish(&collector);
	return 0;
}
