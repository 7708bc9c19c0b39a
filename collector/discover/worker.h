/* Which processes of a server are its workers. Only those may have uprobes in their executable. */
#pragma once

#include "collector/discover/process.h"

enum server_role {
	ROLE_STARTING,
	ROLE_UNPROVEN, /* a master, or a child that may yet turn out to be a worker */
	ROLE_SETTLED,  /* a worker, or certainly none */
};

/* Sets the process's `is_worker` and `pool`. */
enum server_role worker_read_role(struct process *process);

/* Whether it has begun any request since its fork. */
bool worker_has_served(const struct process *process);
