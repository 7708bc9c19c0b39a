/* One step from a native frame to its caller, by its call frame rules and a copy of the stack. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "bpf/records.h"

struct unwinding {
	uint64_t registers[NATIVE_REGISTERS];
	uint64_t known;   /* a bit for each */
	bool interrupted; /* its position is the next instruction's own, and no return address */
	const struct native_record *record;
};

struct unwinding unwinding_begin(const struct native_record *record);

/* An address inside the instruction that the frame is at. */
uint64_t unwinding_position(const struct unwinding *unwinding);

enum unwind_step {
	UNWIND_FAILED,
	UNWIND_STEPPED,
	UNWIND_AT_ROOT,
};

enum unwind_step unwinding_step(struct unwinding *unwinding, Dwarf_Frame *rules);

/* Whether the function, at that place, has linked itself into the chain of frame pointers. */
bool rules_use_frame_pointer(Dwarf_Frame *rules);
