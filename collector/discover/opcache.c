/*
 * PHP installs no headers for these two structs, so they are in no layout. They have begun this way in every
 * version that we know, and are believed only where all their pointers and sizes agree.
 */
#include "collector/discover/opcache.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>

#include "common/clock.h"

/* The most by which opcache aligns a block. */
#define ALIGNMENT_BYTES 64
#define FIRST_BLOCKS_BYTES 4096
/* Opcache takes no fewer scripts than this. */
#define SCRIPTS_MIN 200

/* zend_smm_shared_globals, the memory's first block. */
struct allocator {
	uint64_t segments;
	uint64_t segment_count;
	uint64_t free_bytes;
	uint64_t wasted_bytes;
	uint64_t is_exhausted;
	uint64_t saved_positions;
	uint64_t saved_free_bytes;
	uint64_t cache;
};

/* zend_accel_shared_globals. */
struct cache {
	uint64_t hits_and_misses[3];
	uint64_t restarts[OPCACHE_RESTART_KINDS];
	uint64_t script_slots;
	uint64_t scripts;
	uint32_t script_count;
	uint32_t scripts_max;
};

/* Memory with no file behind it is listed as a deleted one. */
static bool is_shared_memory(const struct mapping *mapping)
{
	return mapping->shared && strstr(mapping->path, " (deleted)");
}

static bool is_a_first_block(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start < FIRST_BLOCKS_BYTES;
}

/* Without that, two masters or the two sides of a reload pass for one image, but have an opcache each. */
static bool has_random_addresses(pid_t pid)
{
	char setting[16];
	char personality[16];

	return read_small_file("/proc/sys/kernel/randomize_va_space", setting, sizeof(setting)) > 0 &&
	       setting[0] != '0' &&
	       read_small_file(proc_path_of(pid, "personality").text, personality, sizeof(personality)) > 0 &&
	       !(strtoul(personality, NULL, 16) & ADDR_NO_RANDOMIZE);
}

bool opcache_find(pid_t pid, const struct mapping *mapping, struct opcache *ret)
{
	struct allocator allocator;
	struct cache cache;

	if (!is_shared_memory(mapping) ||
	    process_read_memory(pid, mapping->start, &allocator, sizeof(allocator)) < 0 ||
	    !is_a_first_block(mapping, allocator.segments) ||
	    !is_a_first_block(mapping, allocator.saved_positions) ||
	    !is_a_first_block(mapping, allocator.cache) ||
	    process_read_memory(pid, allocator.cache, &cache, sizeof(cache)) < 0)
		return false;

	uint64_t gap = cache.scripts - cache.script_slots - cache.scripts_max * sizeof(uint64_t);
	if (cache.script_slots <= allocator.cache || cache.scripts >= mapping->end ||
	    gap >= ALIGNMENT_BYTES || cache.scripts_max < SCRIPTS_MIN ||
	    cache.script_count > cache.scripts_max || !has_random_addresses(pid))
		return false;

	*ret = (struct opcache){
		.start = mapping->start,
		.bytes = mapping->end - mapping->start,
		.restarts = allocator.cache + offsetof(struct cache, restarts),
		.id = clock_monotonic_ns(),
	};
	return true;
}
