/* Which process each thread in the ring's records belongs to. */
#pragma once

#include "collector/discover/process_table.h"

void threads_add(struct targets *targets, const struct process_event *introduction);
/* 0 if it has not been introduced. */
pid_t threads_pid(const struct targets *targets, uint32_t id);

/* Call it before the processes that have opted out leave the table. */
void threads_note_opt_outs(struct targets *targets);
/* Forgets those that are gone. */
void threads_tidy(struct targets *targets);
