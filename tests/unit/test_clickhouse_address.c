#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "common/memory.h"
#include "storage/clickhouse/address.h"

static void urls_are_read_as_people_type_them(void **state)
{
	static const char *const cases[][2] = {
		{"http://ch:8123", "http://ch:8123/ phpapm - "},
		{"HTTPS://ch/", "https://ch/ phpapm - "},
		{"ch", "http://ch:8123/ phpapm - "},
		{"ch:9/apm/", "http://ch:9/ apm - "},
		{"[::1]", "http://[::1]:8123/ phpapm - "},
		{"http://[::1]:8124/apm_2", "http://[::1]:8124/ apm_2 - "},
		{"https://proxy/a/b/?database=apm", "https://proxy/a/b/ apm - "},
		{"http://ch:8123?cluster=eu-1&max_threads=2&", "http://ch:8123/ phpapm eu-1 &max_threads=2"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(address_clear) struct address address = {0};

		assert_null(address_parse(cases[i][0], &address));

		CLEANUP(freep)
		char *parts = memory_printf("%s %s %s %s", address.server, address.database,
		                            address.cluster ? address.cluster : "-", address.settings);

		assert_string_equal(parts, cases[i][1]);
	}
}

static void a_wrong_url_gets_its_remedy(void **state)
{
	static const char *const cases[][2] = {
		{"", "HTTP interface"},
		{"tcp://ch:9000", "HTTP interface"},
		{"http://", "HTTP interface"},
		{"http://ch:0", "HTTP interface"},
		{"http://ch:81x", "HTTP interface"},
		{"http://[::1", "HTTP interface"},
		{"http://c h", "HTTP interface"},
		{"http://ch/?query=DROP", "HTTP interface"},
		{"http://ann:secret@ch", "--clickhouse-credentials-file"},
		{"http://ch/?Password=secret", "--clickhouse-credentials-file"},
		{"http://ch/?async_insert=1", "exact counts"},
		{"http://ch/a/b", "?database="},
		{"http://ch/a`b", "name the database"},
		{"http://ch/?database=", "name the database"},
		{"http://ch/?cluster=a'b", "name the cluster"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(address_clear) struct address address = {0};
		const char *remedy = address_parse(cases[i][0], &address);

		if (!remedy || !strstr(remedy, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], remedy ? remedy : "accepted");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(urls_are_read_as_people_type_them),
		cmocka_unit_test(a_wrong_url_gets_its_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
