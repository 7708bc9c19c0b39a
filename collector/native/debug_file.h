/* ELF files as libelf reads them, and the separate debug files that belong to them. All are untrusted. */
#pragma once

#include <elfutils/libdw.h>

struct opened_elf {
	int fd; /* -1 if there is none */
	Elf *elf;
};

#define OPENED_ELF_NONE ((struct opened_elf){.fd = -1})

/* Takes `fd` over, which may be negative. `elf` is NULL if it is not worth reading. */
struct opened_elf opened_elf_from(int fd);
void opened_elf_close(struct opened_elf *file);

/* By build id, or by .gnu_debuglink. `root` is the process's, and `path` the file's inside that. */
struct opened_elf debug_file_find(Elf *elf, const char *root, const char *path);

/* The file that dwz has moved shared parts to. */
struct opened_elf debug_file_find_shared(Dwarf *dwarf, const char *root);
