#include "tests/fuzz/specimens.h"

#include <elf.h>

struct seed specimen_stripped(void)
{
	static const uint8_t bytes[] = {
#include "specimen-stripped.inc"
	};

	return (struct seed){bytes, sizeof(bytes)};
}

struct seed specimen_with_dwarf(void)
{
	static const uint8_t bytes[] = {
#include "specimen-dwarf.inc"
	};

	return (struct seed){bytes, sizeof(bytes)};
}

uint64_t specimen_entry(void)
{
	Elf64_Ehdr header;

	memcpy(&header, specimen_with_dwarf().bytes, sizeof(header));
	return header.e_entry;
}

void specimens_add_seeds(void)
{
	seed_add(specimen_stripped().bytes, specimen_stripped().size);
	seed_add(specimen_with_dwarf().bytes, specimen_with_dwarf().size);
}
