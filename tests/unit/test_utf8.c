#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <locale.h>
#include <stdbool.h>
#include <wchar.h>

#include "common/memory.h"
#include "common/utf8.h"

#define BAD "\ufffd"

/* Both buffers are of the exact size, so that the sanitizer sees any overrun. */
static void assert_repair(const char *bytes, size_t length, const char *expected)
{
	CLEANUP(freep) char *in = memcpy(memory_new(length), bytes, length);
	CLEANUP(freep) char *out = memory_new(UTF8_REPAIRED_SIZE(length));

	assert_int_equal(utf8_repair(in, length, out), strlen(expected));
	assert_string_equal(out, expected);
}

static void each_bad_byte_is_replaced_and_its_neighbours_stay(void **state)
{
	static const char *const cases[][2] = {
		{"caf\xe9 au lait", "caf" BAD " au lait"}, /* Latin-1 */
		{"\x80z", BAD "z"},
		{"z\xe2\x82", "z" BAD BAD}, /* cut short */
		{"\xe2\x82é", BAD BAD "é"},
		{"\xc0\xaf", BAD BAD}, /* a slash, written too long */
		{"\xe0\x80\xaf", BAD BAD BAD},
		{"\xf0\x80\x80\xaf", BAD BAD BAD BAD},
		{"\xed\xa0\x80", BAD BAD BAD},         /* half a surrogate pair */
		{"\xf4\x90\x80\x80", BAD BAD BAD BAD}, /* past Unicode */
		{"\xf8\x88\x80\x80", BAD BAD BAD BAD},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
		assert_repair(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	assert_repair("a\0b", 3, "a" BAD "b");
}

/* libc does the encoding. */
static void every_character_stays_but_controls_and_what_xml_forbids(void **state)
{
	(void)state;
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (wchar_t code = 1; code <= 0x10ffff; code = code == 0xd7ff ? 0xe000 : code + 1) {
		bool unsafe =
			code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0xfffe || code == 0xffff;
		char bytes[8] = "";
		char out[UTF8_REPAIRED_SIZE(sizeof(bytes))];
		size_t length = wcrtomb(bytes, code, NULL);

		utf8_repair(bytes, length, out);
		if (unsafe ? strlen(out) != length * strlen(BAD) || strspn(out, BAD) != strlen(out)
		           : strcmp(out, bytes) != 0)
			fail_msg("U+%04X becomes \"%s\"", (unsigned)code, out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_bad_byte_is_replaced_and_its_neighbours_stay),
		cmocka_unit_test(every_character_stays_but_controls_and_what_xml_forbids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
