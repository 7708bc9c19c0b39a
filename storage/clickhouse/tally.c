#include "storage/clickhouse/tally.h"

#include <sys/param.h>
#include <xxhash.h>

#include "common/memory.h"

void tally_clear(struct tally *tally)
{
	struct tally_line *line = tally->lines;

	HASH_CLEAR(hh, tally->lines);
	while (line) {
		struct tally_line *next = line->hh.next;

		measures_clear(&line->measures);
		free(line);
		line = next;
	}
	tally->size_bytes = 0;
}

static unsigned hash_of(const struct tally_key *key)
{
	return XXH3_64bits(key, sizeof(*key));
}

struct tally_line *tally_find(const struct tally *tally, const struct tally_key *key)
{
	unsigned hash = hash_of(key);
	struct tally_line *line;

	HASH_FIND_BYHASHVALUE(hh, tally->lines, key, sizeof(*key), hash, line);
	return line;
}

struct tally_line *tally_add(struct tally *tally, const struct tally_key *key,
                             const struct measures *measures)
{
	struct tally_line *line = tally_find(tally, key);

	if (!line) {
		unsigned hash = hash_of(key);

		line = memory_new(sizeof(*line));
		line->key = *key;
		line->first_minute_s = INT64_MAX;
		line->last_minute_s = INT64_MIN;
		HASH_ADD_BYHASHVALUE(hh, tally->lines, key, sizeof(*key), hash, line);
		tally->size_bytes += sizeof(*line);
	}

	const struct histogram *latency = &line->measures.totals.latency;
	uint32_t length = latency->length;

	measures_merge(&line->measures, measures);
	tally->size_bytes += (latency->length - length) * sizeof(*latency->buckets);
	return line;
}

void tally_widen(struct tally_line *line, int64_t first_minute_s, int64_t last_minute_s)
{
	line->first_minute_s = MIN(line->first_minute_s, first_minute_s);
	line->last_minute_s = MAX(line->last_minute_s, last_minute_s);
}
