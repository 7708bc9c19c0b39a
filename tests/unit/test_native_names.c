#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "collector/native/debug_file.h"
#include "collector/native/symbol_table.h"
#include "common/memory.h"

/* f(A, B<A, A>, B<B<A, A>, B<A, A>>, ...): each parameter is twice as long as the last. */
static char *doubling_name(int doublings)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	char *name = memory_copy_string("_Z1f1A1BIS_S_E");

	for (int i = 1; i <= doublings; i++) {
		CLEANUP(freep) char *shorter = name;

		name = memory_printf("%sS0_IS%c_S%c_E", shorter, digits[i], digits[i]);
	}
	return name;
}

static void a_name_that_would_unfold_hugely_stays_mangled(void **state)
{
	CLEANUP(freep) char *small = doubling_name(1);
	CLEANUP(freep) char *small_plain = demangled(small);
	CLEANUP(freep) char *huge = doubling_name(34);
	CLEANUP(freep) char *huge_plain = demangled(huge);

	(void)state;
	assert_string_equal(small_plain, "f(A, B<A, A>, B<B<A, A>, B<A, A> >)");
	assert_string_equal(huge_plain, huge);
}

static bool opens_with_note_of(uint64_t bytes)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[2];
	} start = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
	                               EV_CURRENT},
	                   .e_version = EV_CURRENT,
	                   .e_shoff = sizeof(Elf64_Ehdr),
	                   .e_shentsize = sizeof(Elf64_Shdr),
	                   .e_shnum = 2},
		.sections[1] = {.sh_type = SHT_NOTE, .sh_offset = sizeof(start), .sh_size = bytes},
	};
	int fd = memfd_create("sparse", MFD_CLOEXEC);

	assert_int_equal(write(fd, &start, sizeof(start)), sizeof(start));
	assert_int_equal(ftruncate(fd, (off_t)(sizeof(start) + bytes)), 0);

	CLEANUP(opened_elf_close) struct opened_elf file = opened_elf_from(fd);
	return file.elf != NULL;
}

static void a_file_with_huge_tables_is_not_read(void **state)
{
	(void)state;
	assert_true(opens_with_note_of(1 << 10));
	assert_false(opens_with_note_of(1 << 30));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_that_would_unfold_hugely_stays_mangled),
		cmocka_unit_test(a_file_with_huge_tables_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
