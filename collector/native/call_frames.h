/*
 * A file's .eh_frame: where its functions are, and how to step out of each. It is found by the program
 * headers alone, as the loader's own unwinder does, so damage to the rest of the file costs only names.
 * Addresses are the file's own.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

struct call_frames;

/* Copies what it needs. NULL if it is no 64-bit ELF file. */
struct call_frames *call_frames_read(int fd);
void call_frames_free(struct call_frames *frames);
size_t call_frames_bytes(const struct call_frames *frames);

/* Between offsets into the file and its addresses. False outside its segments. */
bool call_frames_address_of(const struct call_frames *frames, uint64_t offset, uint64_t *ret);
bool call_frames_offset_of(const struct call_frames *frames, uint64_t address, uint64_t *ret);

struct function_bounds {
	uint64_t start;
	uint64_t size; /* 0 if no function has that address */
};

struct function_bounds call_frames_function(const struct call_frames *frames, uint64_t address);

/* NULL if there are none for that address. The caller frees them. */
Dwarf_Frame *call_frames_rules(const struct call_frames *frames, uint64_t address);
