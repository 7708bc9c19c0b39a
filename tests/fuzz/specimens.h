/* specimen/php.c as ELF files. */
#pragma once

#include "tests/fuzz/target.h"

/* With an index of its .eh_frame. */
struct seed specimen_stripped(void);
/* Without one. */
struct seed specimen_with_dwarf(void);
/* The address of a function in the second. */
uint64_t specimen_entry(void);

void specimens_add_seeds(void);
