#include "collector/native/symbol_table.h"

#include <dlfcn.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

/* Past these, further functions have no name. */
#define SYMBOLS_MAX 1000000
#define NAMES_BYTES_MAX (48 << 20)
#define SECTION_BYTES_MAX (64 << 20)
/* Longer ones are cut. The demangler's stack and time grow with a name's length. */
#define NAME_LENGTH_MAX 1023
/* Three references to a name's own parts can triple it, so a short one can unfold to gigabytes. */
#define REFERENCES_MAX 24
#define PLAIN_LENGTH_MAX 4095

void symbol_table_clear(struct symbol_table *table)
{
	free(table->symbols);
	free(table->names);
	*table = (struct symbol_table){0};
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
	return table->count * sizeof(*table->symbols) + table->names_bytes;
}

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name)
{
	size_t length = strnlen(name, NAME_LENGTH_MAX);

	if (!length || size > UINT32_MAX || table->count == SYMBOLS_MAX ||
	    table->names_bytes > NAMES_BYTES_MAX)
		return;
	if (table->names_bytes + length >= table->names_capacity) {
		table->names_capacity = table->names_capacity * 2 + NAME_LENGTH_MAX + 1;
		table->names = memory_resize(table->names, table->names_capacity, 1);
	}
	*ARRAY_APPEND(table->symbols, table->count) = (struct symbol){start, size, table->names_bytes};
	memcpy(table->names + table->names_bytes, name, length);
	table->names[table->names_bytes + length] = '\0';
	table->names_bytes += length + 1;
}

static bool is_small(Elf_Scn *section, GElf_Shdr *header)
{
	return section && gelf_getshdr(section, header) && header->sh_size <= SECTION_BYTES_MAX &&
	       !(header->sh_flags & SHF_COMPRESSED);
}

void symbol_table_add_elf(struct symbol_table *table, Elf *elf)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Shdr names;
		GElf_Sym symbol;

		if (!is_small(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
		    !is_small(elf_getscn(elf, header.sh_link), &names))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
			    !symbol.st_size)
				continue;

			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (name)
				symbol_table_add(table, symbol.st_value, symbol.st_size, name);
		}
	}
}

/* A search ends at the last of equals, so the plainest name comes last. */
static int by_start(const void *left_item, const void *right_item, void *names)
{
	const struct symbol *left = left_item;
	const struct symbol *right = right_item;
	const char *left_name = (const char *)names + left->name;
	const char *right_name = (const char *)names + right->name;
	int underscores = (int)strspn(right_name, "_") - (int)strspn(left_name, "_");
	int length = (int)strlen(right_name) - (int)strlen(left_name);

	if (left->start != right->start)
		return left->start < right->start ? -1 : 1;
	return underscores ? underscores : length ? length : strcmp(right_name, left_name);
}

void symbol_table_sort(struct symbol_table *table)
{
	if (table->count)
		qsort_r(table->symbols, table->count, sizeof(*table->symbols), by_start, table->names);
}

const char *symbol_table_name(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0;

	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct symbol *symbol = low ? &table->symbols[low - 1] : NULL;
	return symbol && address - symbol->start < symbol->size ? table->names + symbol->name : NULL;
}

static bool is_cxx_name_of(const char *symbol, const char *name)
{
	const char *colon = strrchr(name, ':');

	if (strncmp(symbol, "_Z", 2) != 0 || strchr(symbol, '.') || !strstr(symbol, colon ? colon + 1 : name))
		return false;

	CLEANUP(freep) char *whole = demangled(symbol);
	return strncmp(whole, name, strlen(name)) == 0 && whole[strlen(name)] == '(';
}

uint64_t symbol_table_find(const struct symbol_table *table, const char *name)
{
	for (const struct symbol *symbol = table->symbols; symbol < table->symbols + table->count; symbol++) {
		if (strcmp(table->names + symbol->name, name) == 0 ||
		    is_cxx_name_of(table->names + symbol->name, name))
			return symbol->start;
	}
	return 0;
}

/* Counts too many rather than too few. A pack's expansion repeats a part any number of times. */
static size_t count_references(const char *name)
{
	size_t count = 0;

	for (const char *at = name; *at; at++) {
		if (*at == 'S' || *at == 'T')
			count += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
		else if ((*at == 'D' || *at == 's') && at[1] == 'p')
			count += REFERENCES_MAX / 4;
	}
	return count;
}

char *demangled(const char *name)
{
	static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
	static bool tried;

	if (strncmp(name, "_Z", 2) != 0)
		return memory_copy_string(name);
	/* It takes 2 MB, so it is loaded only once there is C++ to name. */
	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

		*(void **)&demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
		tried = true;
	}

	bool is_tame = strlen(name) < NAME_LENGTH_MAX && count_references(name) <= REFERENCES_MAX;
	char *plain = demangle && is_tame ? demangle(name, NULL, NULL, &(int){0}) : NULL;
	if (plain && strlen(plain) > PLAIN_LENGTH_MAX)
		free(TAKE(plain));
	return plain ? plain : memory_copy_string(name);
}
