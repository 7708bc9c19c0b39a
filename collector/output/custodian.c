#include "collector/output/custodian.h"

#include <errno.h>
#include <sys/stat.h>

#include "collector/output/backlog.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* A batch that fails is halved until a part gets in, since it may itself be what does not fit. */
#define PARTS_MAX 32
/* Only a profile makes a single rollup larger than this. */
#define SMALL_PART_BYTES (64 << 10)
/* A last part that fails this often in a row, and not for want of room, is given up. */
#define ATTEMPTS_MAX 20
/* A check reads the whole database, and the process that asks for it is not trusted. */
#define CHECK_INTERVAL_NS (300 * NS_PER_S)
#define LOG_INTERVAL_NS (300 * NS_PER_S)

struct custodian {
	char *path;
	struct store_limits limits;
	struct store *store;
	int openings;
	int error;    /* of the last round */
	bool damaged; /* and not yet set aside */
	struct stat damaged_file;
	bool suspected;
	int64_t unreported_damages;
	struct set_aside set_aside;

	struct batch *parts[PARTS_MAX]; /* the last is written first */
	size_t part_count;
	int attempts;

	int64_t next_check_ns;
	int64_t next_open_log_ns;
	int64_t next_loss_log_ns;
};

/* Whether the time has come. It then comes again after the interval. */
static bool is_due(int64_t *due_ns, int64_t interval_ns)
{
	int64_t now_ns = clock_monotonic_ns();

	if (now_ns < *due_ns)
		return false;
	*due_ns = now_ns + interval_ns;
	return true;
}

static void note_damage(struct custodian *custodian)
{
	custodian->damaged = stat(custodian->path, &custodian->damaged_file) == 0;
}

/* A good copy may have been moved into its place, or written over it. */
static bool is_still_damaged(const struct custodian *custodian)
{
	const struct stat *then = &custodian->damaged_file;
	struct stat now;

	return custodian->damaged && stat(custodian->path, &now) == 0 && now.st_ino == then->st_ino &&
	       now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static int open_store(struct custodian *custodian)
{
	custodian->damaged = is_still_damaged(custodian);
	if (!custodian->damaged) {
		int error = store_open_writer(custodian->path, &custodian->limits, &custodian->store);

		if (error != -EUCLEAN)
			return error;
		note_damage(custodian);
	}

	int error = store_set_aside(custodian->path);
	if (error)
		return error;
	custodian->damaged = false;
	custodian->unreported_damages++;
	return store_open_writer(custodian->path, &custodian->limits, &custodian->store);
}

/* It is tried each round, and fails for the same reason each time. */
static int open_store_quietly(struct custodian *custodian)
{
	bool quiet = !is_due(&custodian->next_open_log_ns, LOG_INTERVAL_NS);

	log_mute_errors(quiet);

	int error = open_store(custodian);

	log_mute_errors(false);
	if (error)
		return error;
	if (custodian->error)
		log_info("writing to %s works again", custodian->path);
	custodian->openings++;
	custodian->next_open_log_ns = 0;
	return 0;
}

int custodian_open(const char *path, const struct store_limits *limits, struct custodian **ret)
{
	struct custodian *custodian = memory_new(sizeof(*custodian));

	custodian->path = memory_copy_string(path);
	custodian->limits = *limits;

	int error = open_store_quietly(custodian);
	if (error && error != -ENOSPC && error != -EDQUOT && error != -EMLINK) {
		custodian_free(custodian);
		return error;
	}
	if (error)
		log_warning("collecting into memory until %s can be written", path);
	custodian->error = error;
	custodian->set_aside = store_count_set_aside(path);
	*ret = custodian;
	return 0;
}

void custodian_free(struct custodian *custodian)
{
	if (!custodian)
		return;
	for (size_t i = 0; i < custodian->part_count; i++)
		batch_free(custodian->parts[i]);
	store_free(custodian->store);
	free(custodian->path);
	free(custodian);
}

struct store *custodian_store(struct custodian *custodian)
{
	return custodian->store;
}

static const char *trouble_of(const struct custodian *custodian)
{
	switch (custodian->error) {
	case 0:
		return NULL;
	case -ENOSPC:
	case -EDQUOT:
		return custodian->store
		               ? "the disk is full, or another program keeps the WAL from being reused"
		               : "the disk is full";
	case -EBUSY:
		return "another program has locked the database";
	case -EMLINK:
		return "the database is damaged, and no more can be set aside until earlier ones are removed";
	default:
		return "the database cannot be written; the log says why";
	}
}

struct store_health custodian_health(const struct custodian *custodian)
{
	return (struct store_health){
		.trouble = trouble_of(custodian),
		.opening = custodian->store ? custodian->openings : 0,
		.set_aside = custodian->set_aside,
	};
}

bool custodian_is_behind(const struct custodian *custodian)
{
	return custodian->part_count > 0;
}

int64_t custodian_request_count(const struct custodian *custodian)
{
	int64_t count = 0;

	for (size_t i = 0; i < custodian->part_count; i++)
		count += backlog_request_count(custodian->parts[i]);
	return count;
}

void custodian_give(struct custodian *custodian, struct batch *batch)
{
	if (batch_is_empty(batch))
		batch_free(batch);
	else
		custodian->parts[custodian->part_count++] = batch;
}

void custodian_suspect(struct custodian *custodian)
{
	custodian->suspected = true;
}

static void finish_part(struct custodian *custodian)
{
	batch_free(custodian->parts[--custodian->part_count]);
	custodian->attempts = 0;
}

/* After the next part has failed. Whether there is a smaller one to try. */
static bool lighten(struct custodian *custodian, int error, struct losses *losses)
{
	struct batch **part = &custodian->parts[custodian->part_count - 1];
	size_t size_bytes = batch_size_bytes(*part);
	struct batch *older = custodian->part_count < PARTS_MAX ? backlog_split(part) : NULL;

	if (older) {
		custodian->parts[custodian->part_count++] = older;
		return true;
	}
	if (store_batch_was_too_large(custodian->store) && size_bytes > SMALL_PART_BYTES) {
		backlog_keep_counts(part, losses);
		return batch_size_bytes(*part) < size_bytes;
	}
	if (error != -ENOSPC && ++custodian->attempts == ATTEMPTS_MAX) {
		int64_t requests = backlog_request_count(*part);

		losses->counts[requests ? LOSS_store_behind : LOSS_rollup_dropped] += requests ? requests : 1;
		finish_part(custodian);
	}
	return false;
}

static int write_parts(struct custodian *custodian, struct losses *losses)
{
	struct store *store = custodian->store;

	while (custodian->part_count) {
		int error = store_add_batch(store, store_last_batch(store) + 1,
		                            custodian->parts[custodian->part_count - 1]);

		if (!error)
			finish_part(custodian);
		else if (error == -EUCLEAN || error == -EBUSY || !lighten(custodian, error, losses))
			return store_log_failure(store, error);
	}
	return 0;
}

static void count_dropped_detail(struct custodian *custodian, struct losses *losses)
{
	int64_t count = store_take_details_dropped(custodian->store);

	losses->counts[LOSS_detail_dropped] += count;
	if (count && is_due(&custodian->next_loss_log_ns, LOG_INTERVAL_NS))
		log_warning("no room in %s for the detail of %lld requests, which are still counted; free "
		            "some space, or raise --max-db-size",
		            custodian->path, (long long)count);
}

/* Fails if a batch is left over, or with -EUCLEAN. */
static int use_store(struct custodian *custodian, struct losses *losses)
{
	struct store *store = custodian->store;
	bool checks = custodian->suspected && is_due(&custodian->next_check_ns, CHECK_INTERVAL_NS);

	custodian->suspected &= !checks;
	if (checks && store_check(store) == -EUCLEAN)
		return -EUCLEAN;

	/* First, so that no data is stored before the clock that it ages by. */
	int64_t now_unix_us = clock_unix_us();
	int upkeep_error = store_watch_clock(store, now_unix_us, clock_uptime_ns());
	if (upkeep_error == -EUCLEAN)
		return upkeep_error;

	int error = write_parts(custodian, losses);
	count_dropped_detail(custodian, losses);
	if (error == -EUCLEAN)
		return error;
	if (!upkeep_error)
		upkeep_error = store_maintain(store, now_unix_us);
	return upkeep_error == -EUCLEAN ? upkeep_error : error;
}

void custodian_work(struct custodian *custodian, struct losses *losses)
{
	/* Someone making room may do that, and the room is only free once the file is closed. */
	if (custodian->store && store_is_displaced(custodian->store)) {
		log_warning("the database %s was removed or replaced, and is opened anew", custodian->path);
		store_free(TAKE(custodian->store));
	}

	int error = custodian->store ? 0 : open_store_quietly(custodian);

	if (!error)
		error = use_store(custodian, losses);
	if (error == -EUCLEAN && custodian->store) {
		log_error("the database %s is damaged", custodian->path);
		store_free(TAKE(custodian->store));
		note_damage(custodian);
		custodian->suspected = false;
		custodian->next_check_ns = 0;
		error = open_store_quietly(custodian);
	}
	custodian->error = error;
	custodian->set_aside = store_count_set_aside(custodian->path);
	losses->counts[LOSS_store_damaged] += custodian->unreported_damages;
	custodian->unreported_damages = 0;
}
