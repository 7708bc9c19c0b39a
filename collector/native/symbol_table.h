/* Functions' names by address. A name holds only within its function's size, never for what lies after. */
#pragma once

#include <libelf.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct symbol_table {
	struct symbol {
		uint64_t start;
		uint32_t size;
		uint32_t name; /* an offset into `names` */
	} * symbols;
	size_t count;
	char *names;
	size_t names_bytes;
	size_t names_capacity;
};

void symbol_table_clear(struct symbol_table *table);
size_t symbol_table_bytes(const struct symbol_table *table);

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name);
/* From .symtab and .dynsym. */
void symbol_table_add_elf(struct symbol_table *table, Elf *elf);
/* Call it before any look-up. */
void symbol_table_sort(struct symbol_table *table);

/* NULL if there is none. Of a function's several names, the plainest. */
const char *symbol_table_name(const struct symbol_table *table, uint64_t address);
/* 0 if there is none. A C++ function goes by its name without its parameters, too. */
uint64_t symbol_table_find(const struct symbol_table *table, const char *name);

/* As its source has it, for C++. The caller frees it. */
char *demangled(const char *name);
