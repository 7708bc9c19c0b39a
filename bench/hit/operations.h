/* What the microbenchmark repeats, with a trap on it and without. */
#pragma once

#include <stdint.h>

#include "bench/hit/frames.h"

/* Each starts with a `push`, which the kernel emulates under a uprobe. There is one for each trap. */
void site_plain(void);
void site_empty(void);
void site_maps(void);
void site_frames(void);
void site_crowded(void);
void site_breakpoint(void);
/* Starts with a `mov`, which it single-steps. */
void site_stepped(void);

extern volatile uint64_t watched_word;
extern const struct fake_frame *innermost_frame;

/* Builds the frames, and starts the child that two of the operations need. It ends with us. */
int operations_prepare(void);

void write_watched_word(void);
/* Passes the tracepoint signal_generate, and does little else. */
void send_ignored_signal(void);
/* Leaves the CPU to the child, and comes back. */
void switch_and_return(void);
void read_childs_frames(void);
