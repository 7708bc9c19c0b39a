/* Files, lines and inlined functions, from DWARF. */
#pragma once

#include "collector/native/debug_file.h"
#include "storage/model.h"

/* At one address, with the function that holds them. More inlined ones are left out, innermost first. */
#define INLINED_FRAMES_MAX 8

struct source_lines;

/* Takes the file over. NULL if it has no DWARF, or too much. */
struct source_lines *source_lines_open(struct opened_elf *file, const char *root);
void source_lines_free(struct source_lines *lines);
size_t source_lines_bytes(const struct source_lines *lines);

/*
 * Innermost first; returns how many, at least 1. The last has no function: its symbol names it. Files are
 * NULL where unknown. The caller owns the texts.
 */
size_t source_lines_at(struct source_lines *lines, uint64_t address, struct frame ret[INLINED_FRAMES_MAX]);
