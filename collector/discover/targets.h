/* Finds the PHP that runs now or starts later, follows its forks and reloads, and keeps it attached. */
#pragma once

#include "collector/containers/containers.h"
#include "collector/kernel/cpus.h"
#include "storage/model.h"

enum request_probes {
	REQUEST_PROBES_AUTO,
	REQUEST_PROBES_UPROBE,
	REQUEST_PROBES_BREAKPOINT,
};

struct targets_config {
	pid_t *pids; /* only these and their descendants; all, if there are none */
	size_t pid_count;
	enum request_probes request_probes;
	struct containers_config containers;
};

struct targets;

/* Logs a failure. Attaches nothing yet. `config` must outlive the targets. */
int targets_open(const struct targets_config *config, struct programs *programs, struct cpus *cpus,
                 struct losses *losses, struct targets **ret);
void targets_free(struct targets *targets);

/* Has them told of the processes that are not PHP. Call it before the first scan. */
struct natives;
void targets_set_natives(struct targets *targets, struct natives *natives);

/* Reads /proc: at the start, and whenever events were missed. */
void targets_scan(struct targets *targets);

/* Takes in the kernel's events, and does the work that is due. */
void targets_update(struct targets *targets);
/* When more is due, or INT64_MAX. */
int64_t targets_due_ns(const struct targets *targets);

/* Takes out the uprobes of queries and of curl's transfers, or puts them back. */
void targets_rest_queries(struct targets *targets, bool resting);

/* Forgets the processes that ended before this time. The ring must have been read since. */
void targets_tidy(struct targets *targets, int64_t before_ns);

/* What is known of a thread in the ring's records. */
struct thread_facts {
	pid_t pid;    /* 0 if nothing is known */
	pid_t parent; /* who shares its opcache */
	bool has_jit;
	struct container *container;     /* NULL if it is in none; valid as long as `layout` */
	const struct php_layout *layout; /* valid until the next call of any function here */
};

struct thread_facts targets_thread(struct targets *targets, uint32_t id);

struct spares *targets_spares(const struct targets *targets);

#define TARGET_NOTES_MAX 16

/* One pool, or a PHP that has none (yet). */
struct target {
	pid_t pid;
	struct text *service;              /* NULL if unknown */
	const struct container *container; /* NULL if it is in none */
	const char *php_version;
	const char *sapi;
	const char *state;
	const char *reason;
	const char *request_probes;
	/* Both end with NULL. `reason` is the first trouble. */
	const char *sees[TARGET_NOTES_MAX + 1];
	const char *troubles[TARGET_NOTES_MAX + 1];
	bool is_script; /* it has profiles and queries, but no requests */
	bool has_known_opcache;
	int workers;
	int queued; /* -1 if unknown */
};

void targets_each(struct targets *targets, void (*take)(void *context, const struct target *target),
                  void *context);

/* Lists the targets as a collector would find them now, but attaches nothing. Logs a failure. */
int targets_inspect(const struct targets_config *config, bool has_breakpoints,
                    void (*take)(void *context, const struct target *target), void *context);

/* Workers in a request that began before we did, and that have given no sign of life since. */
void targets_each_silent(struct targets *targets,
                         void (*take)(void *context, const struct thread_facts *facts,
                                      const struct php_addresses *php, struct text *service),
                         void *context);
