/* Takes a request's URI apart, and matches it against patterns. */
#pragma once

#include "collector/naming/endpoints.h"

/* Deeper or longer paths are treated as cut. */
#define URL_SEGMENTS_MAX 16
#define URL_DECODED_SIZE 1024

struct url_segment {
	const char *text; /* percent-decoded, never empty unless it has a matrix */
	size_t length;
	bool has_matrix; /* ";a=b" followed, and is not part of `text` */
};

struct url {
	struct url_segment segments[URL_SEGMENTS_MAX];
	size_t segment_count;
	bool trailing_slash;
	bool path_cut; /* more followed; a segment that is not whole is left out */
	const char *query;
	size_t query_length;
	bool query_cut;
	char decoded[URL_DECODED_SIZE];
};

void url_parse(const struct request_line *line, struct url *url);

/* Decodes the last value of that name, which is the one that PHP uses. False if it is absent or not whole. */
bool url_find_parameter(const struct url *url, const char *name, char *value, size_t size, size_t *length);

/* Sets a bit in `secrets` for each segment that the pattern calls {token}. */
bool url_matches(const struct url *url, const char *pattern, uint32_t *secrets);
