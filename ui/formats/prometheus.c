#include "ui/formats/prometheus.h"

#include <inttypes.h>

#include "common/clock.h"

struct decimal {
	char text[32];
};

static struct decimal number_text(int64_t number)
{
	struct decimal decimal;

	snprintf(decimal.text, sizeof(decimal.text), "%" PRId64, number);
	return decimal;
}

/* Without trailing zeros, since queries match `le` as text. */
static struct decimal seconds_text(int64_t duration_us)
{
	struct decimal decimal;
	int length = snprintf(decimal.text, sizeof(decimal.text), "%" PRId64 ".%06" PRId64,
	                      (int64_t)(duration_us / US_PER_S), (int64_t)(duration_us % US_PER_S));

	while (decimal.text[length - 1] == '0')
		length--;
	if (decimal.text[length - 1] == '.')
		length--;
	decimal.text[length] = '\0';
	return decimal;
}

static void write_label(FILE *stream, char before, const struct prometheus_label *label)
{
	fprintf(stream, "%c%s=\"", before, label->name);
	for (const char *at = label->value; *at; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n')
			putc_unlocked('\\', stream);
		putc_unlocked(*at == '\n' ? 'n' : *at, stream);
	}
	putc_unlocked('"', stream);
}

/* `bound` is NULL but for a bucket. */
static void write_sample(struct prometheus_writer *writer, const char *suffix,
                         const struct prometheus_labels *labels, const char *bound, struct decimal value)
{
	size_t count = 0;

	fprintf(writer->stream, "%s%s", writer->family, suffix);
	for (; labels && count < PROMETHEUS_LABELS_MAX && labels->list[count].name; count++)
		write_label(writer->stream, count ? ',' : '{', &labels->list[count]);
	if (bound)
		write_label(writer->stream, count ? ',' : '{', &(struct prometheus_label){"le", bound});
	fprintf(writer->stream, "%s %s\n", count || bound ? "}" : "", value.text);
}

void prometheus_family(struct prometheus_writer *writer, const char *name, const char *type, const char *help)
{
	writer->family = name;
	fprintf(writer->stream, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void prometheus_number(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t number)
{
	write_sample(writer, "", labels, NULL, number_text(number));
}

void prometheus_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                        int64_t duration_us)
{
	write_sample(writer, "", labels, NULL, seconds_text(duration_us));
}

void prometheus_bucket(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t bound_us, int64_t count)
{
	write_sample(writer, "_bucket", labels, seconds_text(bound_us).text, number_text(count));
}

void prometheus_totals(struct prometheus_writer *writer, const struct prometheus_labels *labels,
                       int64_t sum_us, int64_t count)
{
	write_sample(writer, "_bucket", labels, "+Inf", number_text(count));
	write_sample(writer, "_sum", labels, NULL, seconds_text(sum_us));
	write_sample(writer, "_count", labels, NULL, number_text(count));
}
