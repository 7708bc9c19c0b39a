#include "collector/native/kernel_symbols.h"

#include <string.h>

#include "common/memory.h"

/* The list has no sizes. A longer gap to the next symbol is the end of a module, or of the kernel's code. */
#define FUNCTION_BYTES_MAX (64 << 10)

void kernel_symbols_read(struct symbol_table *table)
{
	CLEANUP(fclosep) FILE *list = fopen("/proc/kallsyms", "re");
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;

	while (list && getline(&line, &size, list) > 0) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;

		char *name = rest + 3;
		name[strcspn(name, "\t\n")] = '\0';
		/* Padding has symbols too. BPF programs come and go, and leave their addresses to others. */
		if (strncmp(name, "__pfx_", 6) != 0 && strncmp(name, "bpf_prog_", 9) != 0)
			symbol_table_add(table, address, 0, name);
	}
	symbol_table_sort(table);
	for (size_t i = 0; i + 1 < table->count; i++) {
		uint64_t gap = table->symbols[i + 1].start - table->symbols[i].start;

		table->symbols[i].size = gap <= FUNCTION_BYTES_MAX ? gap : 0;
	}
}
