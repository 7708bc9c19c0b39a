/* From a native sample to a stack of the data model. */
#pragma once

#include "collector/kernel/programs.h"
#include "collector/native/address_space.h"

#define FRAME_GENERATED "[generated code]" /* a JIT's, which has no names and cannot be unwound */
#define KERNEL_MARK "_[k]"                 /* ends a kernel function's name, as flamegraph tools expect */

struct unwinder;

struct unwinder *unwinder_new(struct programs *programs);
void unwinder_free(struct unwinder *unwinder);

/* For the caller to own. With `php`, that stack with the native frames below its innermost frame. */
struct stack *unwinder_stack(struct unwinder *unwinder, pid_t pid, const struct native_record *record,
                             const struct stack *php);

/* Valid until the next call of any function here. */
struct address_space *unwinder_space(struct unwinder *unwinder, pid_t pid);
struct modules *unwinder_modules(struct unwinder *unwinder);

/* The pid stands for another program from now on. */
void unwinder_forget(struct unwinder *unwinder, pid_t pid);
/* Forgets the processes that have not been sampled for a while. */
void unwinder_tidy(struct unwinder *unwinder);
