#include "collector/trace/sentries.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "common/memory.h"

#define BUFFER_PAGES 1
#define STACK_BYTES (128 << 10)
#define HIGHEST_NICE (-20)

struct sentry {
	int cpu;
	int stop_fd;
	struct armer *armer;
	struct perf_buffer *buffer; /* NULL if it has no thread */
	pthread_t thread;
};

struct sentries {
	int stop_fd;
	int count;
	struct sentry list[];
};

struct order_sample {
	struct perf_event_header header;
	int32_t pid;
	int32_t thread;
	uint32_t size;
	char arming[sizeof(struct arming)];
};

static enum bpf_perf_event_ret on_order(void *context, int cpu, struct perf_event_header *header)
{
	const struct order_sample *sample = (const void *)header;
	const struct sentry *sentry = context;
	struct arming arming;

	(void)cpu;
	if (header->type == PERF_RECORD_SAMPLE && sample->thread > 0) {
		memcpy(&arming, sample->arming, sizeof(arming));
		armer_arm(sentry->armer, sample->thread, &arming);
	}
	return LIBBPF_PERF_EVENT_CONT;
}

static void take_post(const struct sentry *sentry)
{
	cpu_set_t *cpus = CPU_ALLOC(sentry->cpu + 1);
	size_t size = CPU_ALLOC_SIZE(sentry->cpu + 1);

	if (cpus) {
		CPU_ZERO_S(size, cpus);
		CPU_SET_S(sentry->cpu, size, cpus);
		sched_setaffinity(0, size, cpus);
		CPU_FREE(cpus);
	}
	/* Many containers may not have real-time threads. */
	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
		setpriority(PRIO_PROCESS, gettid(), HIGHEST_NICE);
	pthread_setname_np(pthread_self(), "phpapm-sentry");
}

static void *stand_by(void *context)
{
	struct sentry *sentry = context;
	struct pollfd sources[] = {
		{.fd = sentry->stop_fd, .events = POLLIN},
		{.fd = perf_buffer__buffer_fd(sentry->buffer, 0), .events = POLLIN},
	};

	take_post(sentry);
	/* At this priority, a loop on an error or a broken descriptor would take a CPU from PHP. */
	while (TEMP_FAILURE_RETRY(poll(sources, ARRAY_LENGTH(sources), -1)) > 0 && !sources[0].revents &&
	       !(sources[1].revents & ~POLLIN))
		perf_buffer__consume(sentry->buffer);
	return NULL;
}

static void start(struct sentry *sentry, int map_fd)
{
	struct perf_event_attr orders = {
		.size = sizeof(orders),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
		.wakeup_events = 1,
	};
	LIBBPF_OPTS(perf_buffer_raw_opts, options, .cpu_cnt = 1, .cpus = &sentry->cpu,
	            .map_keys = &sentry->cpu);
	pthread_attr_t attributes;

	sentry->buffer = perf_buffer__new_raw(map_fd, BUFFER_PAGES, &orders, on_order, sentry, &options);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (sentry->buffer && pthread_create(&sentry->thread, &attributes, stand_by, sentry))
		perf_buffer__free(TAKE(sentry->buffer));
	pthread_attr_destroy(&attributes);
}

struct sentries *sentries_start(const struct programs *programs, struct armer *armer)
{
	int count = libbpf_num_possible_cpus();
	struct sentries *sentries =
		memory_new(sizeof(*sentries) + (count > 0 ? count : 0) * sizeof(struct sentry));

	sentries->stop_fd = eventfd(0, EFD_CLOEXEC);
	for (; sentries->stop_fd >= 0 && sentries->count < count; sentries->count++) {
		struct sentry *sentry = &sentries->list[sentries->count];

		*sentry =
			(struct sentry){.cpu = sentries->count, .stop_fd = sentries->stop_fd, .armer = armer};
		start(sentry, programs_fds(programs)->orders);
	}
	return sentries;
}

void sentries_free(struct sentries *sentries)
{
	if (!sentries)
		return;
	eventfd_write(sentries->stop_fd, 1);
	for (int i = 0; i < sentries->count; i++) {
		if (sentries->list[i].buffer)
			pthread_join(sentries->list[i].thread, NULL);
		perf_buffer__free(sentries->list[i].buffer);
	}
	closep(&sentries->stop_fd);
	free(sentries);
}
