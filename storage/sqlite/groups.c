/* Sums rollups in groups, and ranks those. */
#include "storage/sqlite/read.h"

static void free_table(struct group *table)
{
	struct group *group = table;

	HASH_CLEAR(hh, table);
	while (group) {
		struct group *next = group->hh.next;

		free_table(group->parts);
		measures_clear(&group->measures);
		free(group);
		group = next;
	}
}

static void free_groups(void *object)
{
	struct groups *groups = object;

	free_table(groups->table);
	free(groups);
}

struct groups *groups_new(struct read *read)
{
	struct groups *groups = memory_new(sizeof(*groups));

	result_own(read->result, groups, free_groups);
	return groups;
}

static struct group *group_for(struct groups *groups, struct group **table, const struct group_key *key,
                               const struct rollup_row *row)
{
	unsigned hash =
		((key->parts[0] + 3 * key->parts[1] + 5 * key->parts[2]) * UINT64_C(0x9e3779b97f4a7c15)) >>
		32;
	struct group *group;

	HASH_FIND_BYHASHVALUE(hh, *table, key, sizeof(*key), hash, group);
	if (!group && (row->subject_passes || groups->count >= GROUPS_MAX ||
	               groups->histogram_bytes >= GROUPS_HISTOGRAM_BYTES_MAX)) {
		groups->truncated = true;
		return NULL;
	}
	if (!group) {
		group = memory_new(sizeof(*group));
		group->key = *key;
		group->series = row->series;
		group->subject = row->subject;
		group->subject_number = row->subject_number;
		group->first_s = row->first_s;
		HASH_ADD_BYHASHVALUE(hh, *table, key, sizeof(*key), hash, group);
		groups->count++;
	}
	if (row->first_s < group->first_s)
		group->first_s = row->first_s;
	if (row->end_s > group->end_s)
		group->end_s = row->end_s;
	return group;
}

void groups_add(struct groups *groups, struct scan *scan, struct group_key key,
                const struct group_key *part_key)
{
	struct group *group = group_for(groups, &groups->table, &key, &scan->row);

	if (!group)
		return;

	const struct histogram *latency = &group->measures.totals.latency;
	uint32_t length = latency->length;

	if (groups->without_histograms)
		scan_merge_figures(scan, &group->measures);
	else
		scan_merge(scan, &group->measures);
	groups->histogram_bytes += (latency->length - length) * sizeof(*latency->buckets);

	struct group *part = part_key ? group_for(groups, &group->parts, part_key, &scan->row) : NULL;

	if (part)
		scan_merge_figures(scan, &part->measures);
}

/* Equals keep one order from read to read. */
static int by_key(const struct group *a, const struct group *b)
{
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

int groups_by_count(const struct group *a, const struct group *b)
{
	int order = compare_descending(a->measures.totals.count, b->measures.totals.count);

	return order ? order : by_key(a, b);
}

int groups_by_total_time(const struct group *a, const struct group *b)
{
	int order = compare_descending(a->measures.totals.total_us, b->measures.totals.total_us);

	return order ? order : by_key(a, b);
}

size_t groups_rank(struct group **table, group_order *order, size_t limit, bool *truncated)
{
	size_t count = HASH_COUNT(*table);

	HASH_SORT(*table, order);
	if (count <= limit)
		return count;
	*truncated = true;
	return limit;
}
