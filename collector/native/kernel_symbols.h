/* The kernel's functions. */
#pragma once

#include "collector/native/symbol_table.h"

/* Leaves the table empty where the kernel hides its addresses. */
void kernel_symbols_read(struct symbol_table *table);
