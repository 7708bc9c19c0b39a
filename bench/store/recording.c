#include "bench/store/recording.h"

#include <errno.h>

#include "common/log.h"
#include "common/memory.h"
#include "storage/reader.h"

static int load_requests(struct reader *reader, size_t sample_count, struct recording *recording)
{
	CLEANUP(result_freep) struct request_list *list = NULL;
	int error = reader_requests(reader, &(struct filter){0}, &(struct request_filter){0}, &list);

	for (size_t left = error ? 0 : list->count; left > 0 && recording->sample_count < sample_count;
	     left--) {
		struct request *request;

		error = reader_request(reader, list->rows[left - 1]->id, 0, &request);
		if (error)
			break;
		/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
		*ARRAY_APPEND(recording->requests, recording->count) = request;
		recording->sample_count += request->sample_count;
	}
	return error;
}

int recording_load(const char *path, size_t sample_count, struct recording *ret)
{
	struct reader *reader;
	int error = reader_open(path, &reader);

	if (error)
		return error;
	error = load_requests(reader, sample_count, ret);
	if (error)
		log_failure(error, "cannot read %s: %s; delete it", path, reader_error(reader));
	else if (ret->sample_count < sample_count)
		error = log_failure(-ENODATA, "%s has too few samples; delete it", path);
	reader_free(reader);
	return error;
}

void recording_clear(struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++)
		request_free(recording->requests[i]);
	free(recording->requests);
}
