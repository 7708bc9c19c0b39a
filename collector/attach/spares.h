/*
 * Each worker's last debug register. It traps bailouts, for the stacks of fatal errors, except while it is
 * lent to a trace's watchpoint. Any thread may call these.
 */
#pragma once

#include "collector/kernel/programs.h"

struct spares;

struct spares *spares_new(const struct programs *programs);
void spares_free(struct spares *spares);

void spares_fill(struct spares *spares, pid_t pid, uint64_t address);
void spares_drop(struct spares *spares, pid_t pid);

/* Both do nothing for a thread whose register we do not hold. */
void spares_lend(struct spares *spares, pid_t pid);
void spares_take_back(struct spares *spares, pid_t pid);
