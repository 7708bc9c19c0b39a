#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <netdb.h>

#include "cli/listen.h"
#include "common/memory.h"

static void addresses_are_read_as_people_type_them(void **state)
{
	static const struct {
		const char *text;
		const char *host;
		const char *port;
		bool loopback;
	} cases[] = {
		{"127.0.0.1:9974", "127.0.0.1", "9974", true},
		{"127.8.9.10:0", "127.8.9.10", "0", true},
		{"LocalHost:65535", "127.0.0.1", "65535", true},
		{"9974", "127.0.0.1", "9974", true},
		{"[::1]:9974", "::1", "9974", true},
		{":9974", "0.0.0.0", "9974", false},
		{"0.0.0.0:80", "0.0.0.0", "80", false},
		{"[::]:80", "::", "80", false},
		{"192.0.2.127:80", "192.0.2.127", "80", false},
		{"[2001:DB8::1]:80", "2001:db8::1", "80", false},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		struct listen_address address;
		char host[NI_MAXHOST];
		char port[NI_MAXSERV];

		assert_int_equal(listen_address_parse(cases[i].text, &address), 0);
		assert_int_equal(getnameinfo(&address.any, sizeof(address), host, sizeof(host), port,
		                             sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV),
		                 0);
		assert_string_equal(host, cases[i].host);
		assert_string_equal(port, cases[i].port);
		assert_int_equal(listen_address_is_loopback(&address), cases[i].loopback);
	}
}

static void what_is_unclear_is_refused(void **state)
{
	static const char *const texts[] = {
		"",
		":",
		"127.0.0.1",
		"127.0.0.1:",
		"127.0.0.1:65536",
		"127.0.0.1:-1",
		"127.1:80",
		"::1",
		"::1:80",
		"[::1]",
		"[:80",
		"[]:80",
		"[127.0.0.1]:80",
		"example.com:80",
		"localhost:http",
	};
	struct listen_address address;

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		if (listen_address_parse(texts[i], &address) != -EINVAL)
			fail_msg("\"%s\" is accepted", texts[i]);
	}
}

static void a_port_in_use_is_reported_and_free_again_at_once(void **state)
{
	struct listen_address address;

	(void)state;
	assert_int_equal(listen_address_parse("127.0.0.1:0", &address), 0);

	CLEANUP(closep) int fd = listen_open(&address);
	assert_int_equal(getsockname(fd, &address.any, &(socklen_t){sizeof(address)}), 0);
	assert_int_equal(listen_open(&address), -EADDRINUSE);
	closep(&fd);
	fd = listen_open(&address);
	assert_true(fd >= 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_read_as_people_type_them),
		cmocka_unit_test(what_is_unclear_is_refused),
		cmocka_unit_test(a_port_in_use_is_reported_and_free_again_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
