/* Where a result goes. It is opened before the work, but keeps what it holds until there is a result. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output_file {
	const char *path;
	FILE *stream;
	bool created;
};

/* "-" is the standard output. These log their failures. */
int output_file_open(const char *path, struct output_file *ret);
FILE *output_file_begin(struct output_file *file);
int output_file_finish(struct output_file *file);

/* Removes a new file that was not finished. */
void output_file_clear(struct output_file *file);
