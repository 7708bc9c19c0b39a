/* What a kind of store implements to be read, and what helps it to build results. */
#pragma once

#include "storage/reader.h"
#include "storage/rollup.h"

/* As in reader.h, but each filter arrives with its limit and both ends of its range set. */
struct reader_operations {
	void (*free)(struct reader *reader);
	int (*endpoints)(struct reader *reader, const struct filter *filter, struct endpoint_list *list);
	int (*queries)(struct reader *reader, const struct filter *filter, struct query_list *list);
	int (*requests)(struct reader *reader, const struct filter *filter,
	                const struct request_filter *which, struct request_list *list);
	int (*request)(struct reader *reader, uint64_t id, int64_t deadline_ns, struct request **ret);
	/* In any order and without the sums; what was left out is in a row without a stack. */
	int (*profile)(struct reader *reader, const struct filter *filter, struct profile *profile);
	int (*timeseries)(struct reader *reader, const struct filter *filter, int64_t step_s,
	                  struct timeseries *series);
	int (*pools)(struct reader *reader, const struct filter *filter, int64_t step_s,
	             struct pool_list *list);
	int (*failures)(struct reader *reader, const struct filter *filter, struct failure_list *list);
	int (*findings)(struct reader *reader, const struct filter *filter, struct finding_list *list);
	int (*losses)(struct reader *reader, const struct filter *filter, struct loss_list *list);
	int (*services)(struct reader *reader, const struct filter *filter, struct service_list *list);
	/* NULL for a store of one node. */
	int (*nodes)(struct reader *reader, const struct filter *filter, struct node_list *list);
	int (*usage)(struct reader *reader, int64_t deadline_ns, struct store_usage *ret);
};

/* The first member of each implementation's own struct. */
struct reader {
	const struct reader_operations *operations;
	char error[256];
};

/* Keeps the words for reader_error(), and returns `error`. */
int reader_fail(struct reader *reader, int error, const char *words);

/* The step for a read over time, given the length of the longest rollup in its range. */
int64_t reader_choose_step_s(const struct filter *filter, int64_t asked_s, int64_t rollup_s);

/* Gives the series an empty point for each step of the range. Their histograms are freed with it. */
void timeseries_start(struct timeseries *series, const struct filter *filter, int64_t step_s);

/* Without its service and endpoint. It borrows the subject's texts. */
struct finding_row finding_row_of(const struct subject *subject, const struct measures *measures);

/* Bound a read's memory. Further groups of rollups are left out, and the list is truncated. */
#define GROUPS_MAX 20000
#define GROUPS_HISTOGRAM_BYTES_MAX (16 << 20)

/* 12 MiB of frames in a profile, however deep its stacks are. The lighter ones are summed as FRAME_OTHER. */
#define PROFILE_FRAMES_MAX 500000

/* Zeroed. */
void *result_new(size_t size);
/* Has result_free() call `release(object)`, the last one first. */
void result_own(void *result, void *object, void (*release)(void *object));
void result_own_request(void *result, struct request *request);
/* A zeroed array that is freed with the result. */
void *result_array(void *result, size_t count, size_t item_size);

static inline const char *text_chars(const struct text *text)
{
	return text ? text->chars : NULL;
}

/* For names that a row is never without. */
static inline const char *text_chars_or_empty(const struct text *text)
{
	return text ? text->chars : "";
}

/* For qsort(): negative if `a` is the greater. */
static inline int compare_descending(int64_t a, int64_t b)
{
	return (a < b) - (a > b);
}

/* One figure to rank a profile's stacks by, whichever weights they have. A sample is about 10 ms. */
static inline int64_t stack_heaviness(int64_t cpu_samples, int64_t wall_us)
{
	return (uint64_t)cpu_samples * 10000 + wall_us;
}
