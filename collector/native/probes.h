/* One timed function in one process. */
#pragma once

#include "collector/attach/closer.h"
#include "collector/native/probe_sites.h"
#include "collector/native/unwinder.h"

/* A zeroed one, with its function, is yet to be attached. */
struct timed_function {
	const char *function;
	uint64_t address;
	struct probe_sites sites;
	uint64_t file_start; /* the address that their offsets count from */
	struct probe_fds fds;
	char *trouble; /* why its calls are not seen, or NULL */
	int64_t due_ns;
	int sheddings;
};

/* What all the probes of one function share, whichever process they are in. */
struct call_rate {
	int64_t since_ns;
	int64_t calls;
};

/* Sets its trouble and when to try again, if it fails. */
void timed_function_attach(struct timed_function *timed, pid_t pid, const struct programs *programs,
                           struct unwinder *unwinder, struct closer *closer);
bool timed_function_traps_at(const struct timed_function *timed, uint64_t address);
/* Returns whether there are too many. */
bool call_rate_count(struct call_rate *rate, int64_t at_ns, int64_t calls);
void timed_function_shed(struct timed_function *timed, struct closer *closer);
void timed_function_clear(struct timed_function *timed, struct closer *closer);
