#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"

#define NEW_FILE_MODE 0666

int output_file_open(const char *path, struct output_file *ret)
{
	*ret = (struct output_file){.path = path, .stream = stdout};
	if (strcmp(path, "-") == 0)
		return 0;

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
	ret->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CLOEXEC);
	ret->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!ret->stream)
		return log_failure(-errno, "cannot write %s (%s): give -o another path", path,
		                   strerror(errno));
	return 0;
}

FILE *output_file_begin(struct output_file *file)
{
	/* A pipe or a device has nothing to cut. */
	if (file->stream != stdout && ftruncate(fileno(file->stream), 0) < 0)
		clearerr(file->stream);
	return file->stream;
}

int output_file_finish(struct output_file *file)
{
	if (fflush(file->stream) != 0 || ferror(file->stream))
		return log_failure(-EIO, "cannot write %s (%s): free some room, or give -o another path",
		                   file->path, strerror(errno));
	file->created = false;
	return 0;
}

void output_file_clear(struct output_file *file)
{
	if (file->stream && file->stream != stdout)
		fclose(file->stream);
	if (file->created)
		unlink(file->path);
	*file = (struct output_file){0};
}
