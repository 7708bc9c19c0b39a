#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <sys/stat.h>

#include "cli/token.h"
#include "common/memory.h"

#define TEMPLATE "/tmp/phpapm-token-XXXXXX"

/* NULL if the file is refused. */
static char *read_from(const char *bytes, size_t length)
{
	char path[] = TEMPLATE;
	CLEANUP(closep) int fd = mkstemp(path);
	char *token = NULL;

	assert_int_equal(write(fd, bytes, length), length);

	int error = token_read(path, &token);
	unlink(path);
	assert_int_equal(error, token ? 0 : -EINVAL);
	return token;
}

static void what_editors_add_is_not_part_of_the_token(void **state)
{
	static const char *const files[] = {"s3+/=", "s3+/=\n", "s3+/=\r\n", "\xef\xbb\xbfs3+/=\r\n",
	                                    "\n \ts3+/= \n\n"};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		CLEANUP(freep) char *token = read_from(files[i], strlen(files[i]));

		assert_non_null(token);
		assert_string_equal(token, "s3+/=");
	}
}

static void anything_but_one_word_of_ascii_is_refused(void **state)
{
	static const char *const files[] = {"", " \r\n", "\xef\xbb\xbf", "two words", "one\ntwo\n", "sécret"};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		assert_null(read_from(files[i], strlen(files[i])));
	/* UTF-16 must not pass as its first letter. */
	assert_null(read_from("s\0e\0c\0", 6));
	assert_null(read_from("\xff\xfes\0e\0", 6));
}

static void a_long_token_is_whole_or_refused(void **state)
{
	char letters[513];
	CLEANUP(freep) char *token = read_from(memset(letters, 'a', sizeof(letters)), sizeof(letters) - 1);

	(void)state;
	assert_non_null(token);
	assert_int_equal(strlen(token), sizeof(letters) - 1);
	assert_null(read_from(letters, sizeof(letters)));
}

static void only_a_plain_file_is_read_so_nothing_blocks(void **state)
{
	char folder[] = TEMPLATE;
	CLEANUP(freep) char *path = memory_printf("%s/token", mkdtemp(folder));
	char *token = NULL;

	(void)state;
	assert_int_equal(token_read(path, &token), -ENOENT);
	assert_int_equal(token_read(folder, &token), -EINVAL);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(token_read(path, &token), -EINVAL);
	assert_null(token);
	unlink(path);
	rmdir(folder);
}

static void a_variable_cannot_add_a_header(void **state)
{
	CLEANUP(freep) char *token = NULL;

	(void)state;
	assert_int_equal(token_from_variable("TOKEN", "a\r\nHost:b", &token), -EINVAL);
	assert_int_equal(token_from_variable("TOKEN", "a\r\n", &token), 0);
	assert_string_equal(token, "a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_editors_add_is_not_part_of_the_token),
		cmocka_unit_test(anything_but_one_word_of_ascii_is_refused),
		cmocka_unit_test(a_long_token_is_whole_or_refused),
		cmocka_unit_test(only_a_plain_file_is_read_so_nothing_blocks),
		cmocka_unit_test(a_variable_cannot_add_a_header),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
