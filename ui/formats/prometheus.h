/* Prometheus's text format. A family's samples must follow its header, with no other's between. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PROMETHEUS_LABELS_MAX 3

/* It ends at the first without a name. */
struct prometheus_labels {
	struct prometheus_label {
		const char *name;
		const char *value;
	} list[PROMETHEUS_LABELS_MAX];
};

struct prometheus_writer {
	FILE *stream;
	const char *family;
};

/* `name` must last until the next family. */
void prometheus_family(struct prometheus_writer *writer, const char *name, const char *type,
                       const char *help);

/* `labels` may be NULL. */
void prometheus_number(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t number);
void prometheus_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                        int64_t duration_us);

/* `count` is of all up to the bound. prometheus_totals() follows a histogram's last bucket. */
void prometheus_bucket(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t bound_us, int64_t count);
void prometheus_totals(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t sum_us, int64_t count);
