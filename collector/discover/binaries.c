#include "collector/discover/binaries.h"

#include <uthash.h>

#include "common/memory.h"

/* Past this the oldest is forgotten, and read again when it next runs. */
#define BINARIES_MAX 2048

struct binary {
	struct file_identity identity;
	struct php_build *build; /* NULL if it is not PHP */
	UT_hash_handle hh;
};

struct binaries {
	struct binary *table;
};

struct binaries *binaries_new(void)
{
	return memory_new(sizeof(struct binaries));
}

static void forget_oldest(struct binaries *binaries)
{
	struct binary *oldest = binaries->table;

	HASH_DEL(binaries->table, oldest);
	free(oldest->build);
	free(oldest);
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	while (binaries->table)
		forget_oldest(binaries);
	free(binaries);
}

static struct php_build *read_build(int fd)
{
	CLEANUP(elf_file_freep) struct elf_file *file = NULL;
	CLEANUP(freep) struct php_build *build = memory_new(sizeof(*build));

	if (elf_file_open(fd, &file) < 0 || php_build_read(file, build) < 0)
		return NULL;
	return TAKE(build);
}

const struct php_build *binaries_identify(struct binaries *binaries, pid_t pid,
                                          struct file_identity *identity)
{
	struct proc_path path = proc_path_of(pid, "exe");
	struct file_identity opened;
	struct binary *binary;

	if (file_identity_of(path.text, identity) < 0)
		return NULL;
	HASH_FIND(hh, binaries->table, identity, sizeof(*identity), binary);
	if (binary)
		return binary->build;

	/* If it has run another file meanwhile, that exec's own event is on its way. */
	CLEANUP(closep) int fd = open_regular_file(path.text, &opened);
	if (fd < 0 || !file_identity_equal(&opened, identity))
		return NULL;

	if (HASH_COUNT(binaries->table) >= BINARIES_MAX)
		forget_oldest(binaries);
	binary = memory_new(sizeof(*binary));
	binary->identity = opened;
	binary->build = read_build(fd);
	HASH_ADD(hh, binaries->table, identity, sizeof(binary->identity), binary);
	return binary->build;
}
