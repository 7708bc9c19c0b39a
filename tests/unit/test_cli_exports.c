#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cli/export_settings.h"
#include "cli/secret_file.h"
#include "common/http_url.h"

#define REFUSED "(refused)"
#define CERTIFICATE "-----BEGIN CERTIFICATE-----\r\nAA==\r\n-----END CERTIFICATE-----\r\n"

/* As credentials if `pem_kind` is NULL. */
static void assert_read_as(const char *contents, const char *pem_kind, const char *expected)
{
	char path[] = "/tmp/phpapm-secret-XXXXXX";
	CLEANUP(closep) int fd = mkstemp(path);
	CLEANUP(freep) char *text = NULL;

	assert_int_equal(write(fd, contents, strlen(contents)), strlen(contents));

	int error = pem_kind ? secret_file_read_pem(path, pem_kind, "--flag", &text)
	                     : secret_file_read_credentials(path, "--flag", &text);
	unlink(path);
	assert_string_equal(error ? REFUSED : text, expected);
}

static void a_password_is_the_whole_rest_of_its_line(void **state)
{
	static const char *const files[][2] = {
		{"apm:pw", "apm:pw"},
		{"\xef\xbb\xbf"
	         "apm:pw\r\n",
	         "apm:pw"},
		{"\n apm: a:b sécret \n \n", "apm: a:b sécret "},
		{"default:\n", "default:"},
		{"", REFUSED},
		{"pw\n", REFUSED},
		{":pw", REFUSED},
		{"apm:pw\nother:pw\n", REFUSED},
		{"apm:p\tw", REFUSED},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
		assert_read_as(files[i][0], NULL, files[i][1]);
}

static void a_pem_file_must_hold_what_is_asked_for(void **state)
{
	(void)state;
	assert_read_as("\xef\xbb\xbf" CERTIFICATE, "CERTIFICATE", CERTIFICATE);
	assert_read_as(CERTIFICATE, "PRIVATE KEY", REFUSED);
	assert_read_as("-----BEGIN CERTIFICATE REQUEST-----\n", "CERTIFICATE", REFUSED);
	assert_read_as("-----BEGIN ENCRYPTED PRIVATE KEY-----\n", "PRIVATE KEY", REFUSED);
}

static void a_node_names_only_an_address_that_the_central_server_can_reach(void **state)
{
	static const struct {
		const char *bound;
		struct export_options options;
		const char *url;
	} cases[] = {
		{"10.0.0.7:9974", {.clickhouse_url = "http://ch"}, "http://10.0.0.7:9974"},
		{":80", {.clickhouse_url = "http://ch"}, "http://" SHIPPER_OWN_ADDRESS ":80"},
		{"[::]:80", {.clickhouse_url = "http://ch"}, "http://" SHIPPER_OWN_ADDRESS ":80"},
		{"[::1]:80", {.clickhouse_url = "http://localhost:8123"}, "http://[::1]:80"},
		{"80", {.clickhouse_url = "127.0.0.1:8123"}, "http://127.0.0.1:80"},
		{"80", {.clickhouse_url = "http://127.0.0.1.example.com"}, "none"},
		{"80", {.clickhouse_url = "http://ch", .advertised_url = "https://web"}, "https://web"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct listen_address bound;

		assert_int_equal(listen_address_parse(cases[i].bound, &bound), 0);

		CLEANUP(freep) char *url = export_node_url(&cases[i].options, &bound);
		assert_string_equal(url ? url : "none", cases[i].url);
	}
}

static void a_url_has_a_host_and_no_user(void **state)
{
	static const char *const wrong[] = {
		"",
		"host:80",
		"ftp://host",
		"http://",
		"http://:80",
		"http://[::1",
		"http://[",
		"http://host:",
		"http://host:65536",
		"http://a:1@host",
		"http://host/a b",
		"http://höst",
	};
	struct http_url url;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
		if (http_url_parse(wrong[i], &url))
			fail_msg("%s is taken", wrong[i]);
	}
	assert_true(http_url_parse("HTTPS://[::1]:443/a@b?c", &url));
	assert_string_equal(url.host, "::1");
	assert_string_equal(url.path, "/a@b?c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_password_is_the_whole_rest_of_its_line),
		cmocka_unit_test(a_pem_file_must_hold_what_is_asked_for),
		cmocka_unit_test(a_node_names_only_an_address_that_the_central_server_can_reach),
		cmocka_unit_test(a_url_has_a_host_and_no_user),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
