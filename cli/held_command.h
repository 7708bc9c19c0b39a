/* A command that is forked at once but run later, so that it is watched from its first instruction. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct held_command {
	pid_t pid; /* 0 if there is none */
	int gate_fd;
	bool failed; /* it was released, but could not be run */
};

/* Logs a failure. */
int held_command_fork(char *const *arguments, struct held_command *ret);
void held_command_release(struct held_command *command);

/* Its exit status, as a shell would give it. A command that was never released ends without running. */
int held_command_wait(struct held_command *command);
