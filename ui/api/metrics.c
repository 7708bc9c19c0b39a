#include "ui/api/metrics.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "storage/model.h"
#include "ui/formats/prometheus.h"

/* A scrape does not wait long for the database: it leaves its size out. */
#define STORE_WAIT_NS NS_PER_S

/* The collector's answers. All are NULL if one of them is missing. */
struct answers {
	json_t *rows;
	json_t *pools;
	json_t *targets;
	json_t *status;
};

static void answers_clear(struct answers *answers)
{
	json_decref(answers->rows);
	json_decref(answers->pools);
	json_decref(answers->targets);
	json_decref(answers->status);
	*answers = (struct answers){0};
}

static int ask_for_rows(struct link_client *link, json_t *rows)
{
	for (;;) {
		json_auto_t *details = json_pack("{s:I}", "first", (json_int_t)json_array_size(rows));
		json_auto_t *page = NULL;
		int error = link_client_ask_with(link, "metrics", details, &page);

		if (error)
			return error;
		json_array_extend(rows, json_object_get(page, "rows"));
		if (!json_is_true(json_object_get(page, "more")))
			return 0;
	}
}

static void ask_collector(struct link_client *link, struct answers *answers)
{
	answers->rows = json_array();
	if (ask_for_rows(link, answers->rows) || link_client_ask(link, "pools", &answers->pools) ||
	    link_client_ask(link, "targets", &answers->targets) ||
	    link_client_ask(link, "status", &answers->status))
		answers_clear(answers);
}

static int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static struct prometheus_label label_in(const json_t *object, const char *key)
{
	return (struct prometheus_label){key, json_string_value(json_object_get(object, key))};
}

typedef void row_writer(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                        const json_t *row, const char *field);

static void write_number(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                         const json_t *row, const char *field)
{
	prometheus_number(writer, labels, number_in(row, field));
}

static void write_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                          const json_t *row, const char *field)
{
	prometheus_seconds(writer, labels, number_in(row, field));
}

static void write_histogram(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                            const json_t *row, const char *field)
{
	int64_t first_bound_us = number_in(row, "first_bound_us");
	int64_t count = 0;
	json_t *bucket;
	size_t i;

	json_array_foreach(json_object_get(row, field), i, bucket) {
		count += json_integer_value(bucket);
		prometheus_bucket(writer, labels, first_bound_us << i, count);
	}
	prometheus_totals(writer, labels, number_in(row, "duration_us"), number_in(row, "count"));
}

/* Nothing if no time was split up, which is unknown and not zero. */
static void write_budget(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                         const json_t *row, const char *field)
{
	struct prometheus_labels with_kind = *labels;
	int64_t time_us[TIME_KIND_COUNT];
	int64_t total_us = 0;

	for (size_t kind = 0; kind < TIME_KIND_COUNT; kind++) {
		time_us[kind] = json_integer_value(json_array_get(json_object_get(row, field), kind));
		total_us += time_us[kind];
	}
	for (size_t kind = 0; total_us && kind < TIME_KIND_COUNT; kind++) {
		with_kind.list[2] = (struct prometheus_label){"kind", time_kind_name(kind)};
		prometheus_seconds(writer, &with_kind, time_us[kind]);
	}
}

static const struct row_family {
	const char *name;
	const char *type;
	const char *label;  /* of the rows that have this, beside their service, */
	const char *needed; /* those in which this is not 0 */
	row_writer *write;
	const char *field;
	const char *help;
} row_families[] = {
	{"phpapm_requests_total", "counter", "endpoint", "count", write_number, "count",
         "Requests that have ended."},
	{"phpapm_request_errors_total", "counter", "endpoint", "count", write_number, "errors",
         "Requests that ended in a 5xx, a fatal error or the worker's death."},
	{"phpapm_request_duration_seconds", "histogram", "endpoint", "count", write_histogram, "buckets",
         "From a request's start in PHP until its client was served."},
	{"phpapm_wall_time_seconds_total", "counter", "endpoint", "wall_us", write_seconds, "wall_us",
         "Time for which PHP was busy."},
	{"phpapm_time_budget_seconds_total", "counter", "endpoint", "wall_us", write_budget, "time_us",
         "Wall time by what PHP did or waited for."},
	{"phpapm_queries_total", "counter", "endpoint", "queries", write_number, "queries",
         "SQL statements that were run."},
	{"phpapm_query_time_seconds_total", "counter", "endpoint", "queries", write_seconds, "query_us",
         "Time that SQL statements took."},
	{"phpapm_query_duration_seconds", "histogram", "system", "count", write_histogram, "buckets",
         "From sending an SQL statement until its last row."},
};

static void write_rows(struct prometheus_writer *writer, const struct row_family *family, const json_t *rows)
{
	json_t *row;
	size_t i;

	prometheus_family(writer, family->name, family->type, family->help);
	json_array_foreach(rows, i, row) {
		struct prometheus_labels labels = {{label_in(row, "service"), label_in(row, family->label)}};

		if (labels.list[1].value && number_in(row, family->needed))
			family->write(writer, &labels, row, family->field);
	}
}

static void write_pools(struct prometheus_writer *writer, const json_t *pools)
{
	static const char *const states[] = {"busy", "idle"};
	json_t *pool;
	size_t i;

	prometheus_family(writer, "phpapm_workers", "gauge", "Workers that are in a request, or not.");
	json_array_foreach(pools, i, pool) {
		for (size_t state = 0; state < ARRAY_LENGTH(states); state++) {
			struct prometheus_labels labels = {
				{label_in(pool, "service"), {"state", states[state]}}};

			write_number(writer, &labels, pool, states[state]);
		}
	}
	prometheus_family(writer, "phpapm_listen_queue_connections", "gauge",
	                  "Connections that wait for a worker.");
	json_array_foreach(pools, i, pool) {
		if (json_is_integer(json_object_get(pool, "queued")))
			write_number(writer, &(struct prometheus_labels){{label_in(pool, "service")}}, pool,
			             "queued");
	}
}

static void write_targets(struct prometheus_writer *writer, const json_t *targets)
{
	static const char *const states[] = {"ok", "degraded", "unsupported"};

	prometheus_family(writer, "phpapm_targets", "gauge",
	                  "Pools and PHP processes, by how well they can be watched.");
	for (size_t state = 0; state < ARRAY_LENGTH(states); state++) {
		int64_t count = 0;
		json_t *target;
		size_t i;

		json_array_foreach(targets, i, target)
			count += strcmp(label_in(target, "state").value, states[state]) == 0;
		prometheus_number(writer, &(struct prometheus_labels){{{"state", states[state]}}}, count);
	}
}

static void write_store_health(struct prometheus_writer *writer, const json_t *store)
{
	prometheus_family(writer, "phpapm_database_writable", "gauge",
	                  "1 if the database takes what is collected; 0 if not, as on a full disk.");
	prometheus_number(writer, NULL, !json_is_string(json_object_get(store, "trouble")));
	prometheus_family(writer, "phpapm_database_set_aside_bytes", "gauge",
	                  "The size of the damaged databases that were set aside.");
	write_number(writer, NULL, store, "set_aside_bytes");
}

static void write_shedding(struct prometheus_writer *writer, const json_t *status)
{
	prometheus_family(writer, "phpapm_probes_cpu_seconds_total", "counter",
	                  "CPU time that phpapm's probes took in the workers, by its own estimate.");
	write_seconds(writer, NULL, status, "probes_us");
	prometheus_family(writer, "phpapm_shed_level", "gauge",
	                  "How many kinds of detail are given up to stay within the budget of CPU.");
	prometheus_number(writer, NULL, (int64_t)json_array_size(json_object_get(status, "shed")));
}

static void write_counts(struct prometheus_writer *writer, const char *label, json_t *counts)
{
	const char *name;
	json_t *count;

	json_object_foreach(counts, name, count)
		prometheus_number(writer, &(struct prometheus_labels){{{label, name}}},
		                  json_integer_value(count));
}

static void write_collected(struct prometheus_writer *writer, const struct answers *answers)
{
	for (size_t i = 0; i < ARRAY_LENGTH(row_families); i++)
		write_rows(writer, &row_families[i], answers->rows);
	write_pools(writer, json_object_get(answers->pools, "pools"));
	write_targets(writer, json_object_get(answers->targets, "targets"));
	write_store_health(writer, json_object_get(answers->status, "store"));
	write_shedding(writer, answers->status);
	prometheus_family(writer, "phpapm_losses_total", "counter", "What went missing, by cause.");
	write_counts(writer, "cause", json_object_get(answers->status, "losses"));
	prometheus_family(writer, "phpapm_overflows_total", "counter", "What did not fit under a cap.");
	write_counts(writer, "cap", json_object_get(answers->status, "overflows"));
}

/* `processes` has a status under each one's name. */
static void write_processes(struct prometheus_writer *writer, json_t *processes, row_writer *write,
                            const char *field)
{
	const char *name;
	json_t *status;

	json_object_foreach(processes, name, status) {
		if (json_is_integer(json_object_get(status, field)))
			write(writer, &(struct prometheus_labels){{{"process", name}}}, status, field);
	}
}

static void write_own_cost(struct prometheus_writer *writer, const struct api *api, json_t *collector)
{
	json_auto_t *processes =
		json_pack("{s:O*, s:o}", "collector", collector, "server", api_server_status(api));

	prometheus_family(writer, "phpapm_process_cpu_seconds_total", "counter",
	                  "CPU time of phpapm's own processes.");
	write_processes(writer, processes, write_seconds, "cpu_us");
	prometheus_family(writer, "phpapm_process_resident_memory_bytes", "gauge",
	                  "Resident memory of phpapm's own processes.");
	write_processes(writer, processes, write_number, "memory_bytes");
	prometheus_family(writer, "phpapm_process_uptime_seconds", "gauge",
	                  "Time since phpapm's own processes started.");
	write_processes(writer, processes, write_number, "uptime_s");
}

static void write_store(struct prometheus_writer *writer, struct reader_pool *readers)
{
	int64_t deadline_ns = clock_monotonic_ns() + STORE_WAIT_NS;
	struct reader *reader = reader_pool_take(readers, deadline_ns);
	struct store_usage usage;

	if (reader && reader_usage(reader, deadline_ns, &usage) == 0) {
		prometheus_family(writer, "phpapm_database_size_bytes", "gauge",
		                  "The size of the database and its WAL.");
		prometheus_number(writer, NULL, usage.size_bytes);
	}
	reader_pool_return(readers, reader);
}

static const struct export_family {
	const char *name;
	const char *type;
	size_t offset; /* of a count in struct export_state */
	const char *help;
} export_families[] = {
	{"phpapm_export_sent_requests_total", "counter", offsetof(struct export_state, sent),
         "Kept requests that the destination has taken."},
	{"phpapm_export_dropped_requests_total", "counter", offsetof(struct export_state, dropped),
         "Kept requests that it refused, or that found no room in the queue."},
	{"phpapm_export_queued_requests", "gauge", offsetof(struct export_state, queued),
         "Kept requests that waited after the latest attempt."},
	{"phpapm_export_rejected_spans_total", "counter", offsetof(struct export_state, rejected_spans),
         "Spans that it rejected from what it took."},
};

static void write_export(struct prometheus_writer *writer, const struct export_report *report, int64_t number)
{
	if (number != EXPORT_UNKNOWN)
		prometheus_number(writer, &(struct prometheus_labels){{{"export", report->name}}}, number);
}

static void write_exports(struct prometheus_writer *writer, const struct export_source *source)
{
	struct export_report reports[EXPORTS_MAX];
	size_t count = export_source_read(source, reports);

	prometheus_family(writer, "phpapm_export_failing", "gauge",
	                  "1 if the latest attempt to send had trouble; the Status page says what.");
	for (size_t i = 0; i < count; i++)
		write_export(writer, &reports[i], reports[i].state.trouble[0] != '\0');
	prometheus_family(writer, "phpapm_export_last_success_timestamp_seconds", "gauge",
	                  "When an attempt last succeeded.");
	for (size_t i = 0; i < count; i++) {
		int64_t unix_us = reports[i].state.success_unix_us;

		write_export(writer, &reports[i], unix_us ? unix_us / US_PER_S : EXPORT_UNKNOWN);
	}
	for (size_t family = 0; family < ARRAY_LENGTH(export_families); family++) {
		const struct export_family *of = &export_families[family];

		prometheus_family(writer, of->name, of->type, of->help);
		for (size_t i = 0; i < count; i++)
			write_export(writer, &reports[i],
			             *(int64_t *)((char *)&reports[i].state + of->offset));
	}
}

static void write_all(struct prometheus_writer *writer, const struct api *api)
{
	CLEANUP(answers_clear) struct answers answers = {0};

	ask_collector(api->link, &answers);
	prometheus_family(writer, "phpapm_build_info", "gauge", "Always 1, with phpapm's version.");
	prometheus_number(writer, &(struct prometheus_labels){{{"version", PHPAPM_VERSION}}}, 1);
	/* A central server needs none, and must not set off the alert. */
	if (!api_is_fleet(api)) {
		prometheus_family(writer, "phpapm_collector_up", "gauge",
		                  "1 if the collector answered; 0 if it is stalled, or there is none.");
		prometheus_number(writer, NULL, answers.status != NULL);
	}
	if (answers.status)
		write_collected(writer, &answers);
	write_own_cost(writer, api, answers.status);
	write_exports(writer, &api->exports);
	if (api->readers)
		write_store(writer, api->readers);
}

void api_metrics(const struct api *api, const struct http_request *request, struct http_reply *reply)
{
	char *body = NULL;
	size_t body_bytes = 0;

	if (http_require_method(request, "GET", reply) < 0)
		return;

	struct prometheus_writer writer = {.stream = open_memstream(&body, &body_bytes)};
	if (!writer.stream)
		abort();
	write_all(&writer, api);
	if (fclose(writer.stream))
		abort();
	http_reply_body(reply, PROMETHEUS_CONTENT_TYPE, body, body_bytes);
}
