/* Names for the work of command-line PHP: the command itself, and the jobs that a queue worker runs. */
#pragma once

#include "storage/model.h"

/* The file's name without its folder. */
struct text *script_name(const char *path);

/*
 * "artisan queue:work". Arguments may be secrets, so only what is surely a subcommand is kept.
 * `arguments` start with the script's path.
 */
struct text *command_name(const char *const *arguments, size_t count);

enum work_kind {
	WORK_COMMAND, /* anything but the others */
	WORK_JOB,
	WORK_IDLE,    /* a queue worker between jobs */
	WORK_UNKNOWN, /* the stack is not whole enough to tell */
};

struct work {
	enum work_kind kind;
	const char *job; /* its class: not terminated, and a part of the stack */
	size_t job_length;
};

struct work work_of(const struct stack *stack);
