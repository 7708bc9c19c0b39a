/* A file that native samples fall into: its .eh_frame, its symbols and its DWARF. */
#include <sys/param.h>

#include "collector/native/modules.h"
#include "collector/native/probe_sites.h"
#include "collector/native/source_lines.h"
#include "collector/native/unwind.h"
#include "common/utf8.h"
#include "tests/fuzz/specimens.h"
#include "tests/fuzz/target.h"

#define FUNCTIONS_MAX 12
#define STACK_POINTER 0x7000
#define STACK_BYTES 256

const int target_mutations = 1000;

static void add_seed_with_unterminated_strings(void)
{
	struct seed specimen = specimen_with_dwarf();
	CLEANUP(freep) void *bytes = memcpy(memory_new(specimen.size), specimen.bytes, specimen.size);
	const Elf64_Ehdr *header = bytes;
	const Elf64_Shdr *sections = (const void *)((char *)bytes + header->e_shoff);

	for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
		if (section->sh_flags & SHF_STRINGS)
			((char *)bytes)[section->sh_offset + section->sh_size - 1] = 'x';
	}
	seed_add(bytes, specimen.size);
}

void target_add_seeds(void)
{
	specimens_add_seeds();
	add_seed_with_unterminated_strings();
}

static void check_step(const struct call_frames *frames, uint64_t address)
{
	static struct native_record record = {.stack_bytes = STACK_BYTES,
	                                      .registers[DWARF_SP] = STACK_POINTER};
	CLEANUP(freep) Dwarf_Frame *rules = call_frames_rules(frames, address);
	struct unwinding unwinding = unwinding_begin(&record);

	memset(record.stack, 1, STACK_BYTES);
	rules_use_frame_pointer(rules);
	if (rules && unwinding_step(&unwinding, rules) == UNWIND_STEPPED)
		REQUIRE(unwinding.known >> DWARF_IP & 1);
}

static void check_function(struct module *module, int fd, size_t size, uint64_t address)
{
	struct function_bounds bounds = call_frames_function(module->frames, address);
	const struct stack *stack = module_frames(module, address);
	struct probe_sites sites;

	REQUIRE(!bounds.size || address - bounds.start < bounds.size);
	REQUIRE(stack->depth >= 1 && stack->depth <= INLINED_FRAMES_MAX);
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		REQUIRE(frame->function && is_sound_text(frame->function, UTF8_REPAIRED_SIZE(size)));
		REQUIRE(frame->file && is_sound_text(frame->file, UTF8_REPAIRED_SIZE(3 * size)));
	}
	check_step(module->frames, address);
	if (probe_sites_find(fd, module->frames, address, &sites))
		return;
	REQUIRE(sites.count >= 2 && sites.count <= PROBE_SITES_MAX);
	for (size_t i = 0; i < sites.count; i++)
		REQUIRE(sites.offsets[i] < size);
}

void target_run(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = input_as_file(data, size);
	struct proc_path path = proc_path_of_fd(fd);
	struct region region = {.path = path.text};
	struct modules *modules = modules_new();

	REQUIRE(file_identity_of(path.text, &region.file) == 0);

	/* No process has the pid 0, so no path that the file names leads anywhere. */
	struct module *module = modules_get(modules, 0, &region);
	REQUIRE(module);
	for (size_t i = 0; module->frames && i < MIN(module->symbols.count, FUNCTIONS_MAX); i++) {
		const struct symbol *symbol = &module->symbols.symbols[i];

		check_function(module, fd, size, symbol->start + (i % 2 ? symbol->size / 2 : 0));
	}
	symbol_table_find(&module->symbols, "Shop::add");
	modules_trim(modules);
	modules_free(modules);
}
