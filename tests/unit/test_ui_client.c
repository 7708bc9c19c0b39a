#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <microhttpd.h>
#include <netinet/in.h>

#include "common/memory.h"
#include "ui/client.h"

/* A client, and a server on loopback that says what it was asked. */
struct pair {
	struct MHD_Daemon *server;
	struct client *client;
	char body[100];
};

static enum MHD_Result echo(void *context, struct MHD_Connection *connection, const char *path,
                            const char *method, const char *version, const char *piece, size_t *piece_bytes,
                            void **begun)
{
	struct pair *pair = context;

	(void)version;
	if (!*begun || *piece_bytes) {
		snprintf(pair->body, sizeof(pair->body), "%.*s", (int)*piece_bytes,
		         *piece_bytes ? piece : "");
		*begun = pair;
		*piece_bytes = 0;
		return MHD_YES;
	}

	const char *status = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "status");
	json_auto_t *answer = json_pack(
		"{s:s, s:s, s:s, s:s?, s:s?}", "method", method, "path", path, "body", pair->body,
		"authorization", MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization"),
		"error", MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "error"));
	char *text = json_dumps(answer, 0);
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result =
		MHD_queue_response(connection, status ? strtol(status, NULL, 10) : 200, response);

	MHD_destroy_response(response);
	return result;
}

static void pair_open(struct pair *pair)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

	pair->server = MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD, 0, NULL, NULL, echo, pair,
	                                MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
	assert_non_null(pair->server);

	unsigned port = MHD_get_daemon_info(pair->server, MHD_DAEMON_INFO_BIND_PORT)->port;
	CLEANUP(freep) char *url = memory_printf("127.0.0.1:%u/apm/", port);
	assert_int_equal(client_new(url, "t0ken", &pair->client), 0);
}

static void pair_close(struct pair *pair)
{
	client_free(pair->client);
	MHD_stop_daemon(pair->server);
}

static void assert_member(const json_t *object, const char *name, const char *expected)
{
	assert_non_null(json_string_value(json_object_get(object, name)));
	assert_string_equal(json_string_value(json_object_get(object, name)), expected);
}

static void post_sends_json_and_the_next_get_does_not(void **state)
{
	CLEANUP(pair_close) struct pair pair = {0};
	json_auto_t *body = json_pack("{s:s}", "path", "/cart");
	json_auto_t *parameters = json_pack("{s:s, s:s}", "a", "", "error", "GET /a&b=c+d#é%41");
	json_auto_t *posted = NULL;
	json_auto_t *got = NULL;

	(void)state;
	pair_open(&pair);
	assert_int_equal(client_post(pair.client, "traces", body, &posted), 0);
	assert_member(posted, "method", "POST");
	assert_member(posted, "path", "/apm/api/v1/traces");
	assert_member(posted, "body", "{\"path\":\"/cart\"}");
	assert_member(posted, "authorization", "Bearer t0ken");
	assert_int_equal(client_get(pair.client, "traces/7", parameters, &got), 0);
	assert_member(got, "method", "GET");
	assert_member(got, "body", "");
	assert_member(got, "error", "GET /a&b=c+d#é%41");
}

static void each_refusal_has_its_errno_and_its_words(void **state)
{
	static const struct {
		const char *status;
		const char *error;
		int expected;
		const char *words;
	} cases[] = {
		{"401", "no", -EACCES, "refuses this token"},
		{"404", "no such trace", -ENOENT, "answers 404: no such trace"},
		{"503", "busy", -EREMOTEIO, "answers 503: busy"},
		{"302", NULL, -EPROTO, "not as phpapm does"},
	};
	CLEANUP(pair_close) struct pair pair = {0};

	(void)state;
	pair_open(&pair);
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		json_auto_t *parameters =
			json_pack("{s:s, s:s*}", "status", cases[i].status, "error", cases[i].error);
		json_t *answer = NULL;

		assert_int_equal(client_get(pair.client, "status", parameters, &answer), cases[i].expected);
		assert_null(answer);
		assert_non_null(strstr(client_error(pair.client), cases[i].words));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(post_sends_json_and_the_next_get_does_not),
		cmocka_unit_test(each_refusal_has_its_errno_and_its_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
