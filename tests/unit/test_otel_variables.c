#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "cli/otel_variables.h"

#define GENERAL "OTEL_EXPORTER_OTLP_"
#define TRACES "OTEL_EXPORTER_OTLP_TRACES_"
#define FLAG "http://localhost:4318"
#define VARIABLES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int read_from(const char *flag, const char *const *variables, struct otlp_config *ret)
{
	clearenv();
	for (; *variables; variables++)
		putenv((char *)*variables);
	*ret = (struct otlp_config){0};
	return otel_variables_read(flag, true, ret);
}

static const char *value_of(const json_t *pairs, const char *name)
{
	return json_string_value(json_object_get(pairs, name));
}

static void the_flag_wins_then_the_endpoint_for_traces_which_is_used_as_it_is(void **state)
{
	static const struct {
		const char *flag;
		const char *variables[3];
		const char *url;
	} cases[] = {
		{"http://a", {TRACES "ENDPOINT=http://b", GENERAL "ENDPOINT=http://c"}, "http://a/v1/traces"},
		{NULL, {TRACES "ENDPOINT=http://b", GENERAL "ENDPOINT=http://c"}, "http://b"},
		{NULL,
	         {TRACES "ENDPOINT=", GENERAL "ENDPOINT= http://c:1/in/\r\n"},
	         "http://c:1/in/v1/traces"},
		{NULL, {GENERAL "ENDPOINT=https://[::1]:4318?key=1"}, "https://[::1]:4318/v1/traces?key=1"},
		{"http://a/v1/traces/", {NULL}, "http://a/v1/traces"},
		{"http://v1/traces", {NULL}, "http://v1/traces/v1/traces"},
		{FLAG, {"OTEL_SDK_DISABLED=1"}, FLAG "/v1/traces"},
		{FLAG, {"OTEL_SDK_DISABLED=True"}, "none"},
		{FLAG, {"OTEL_TRACES_EXPORTER=none"}, "none"},
		{NULL, {GENERAL "HEADERS=not read"}, "none"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(otlp_config_clear) struct otlp_config config;

		assert_int_equal(read_from(cases[i].flag, cases[i].variables, &config), 0);
		assert_string_equal(config.url ? config.url : "none", cases[i].url);
		assert_int_equal(otel_is_wanted(cases[i].flag), config.url != NULL);
	}
}

static void a_wrong_destination_or_proof_is_refused(void **state)
{
	static const char *const wrong[] = {
		TRACES "ENDPOINT=collector:4318",
		TRACES "ENDPOINT=http://user:password@collector",
		GENERAL "HEADERS=Authorization: Bearer key",
		GENERAL "HEADERS=a b=c",
		GENERAL "HEADERS==c",
		GENERAL "HEADERS=a=b%0D%0AHost: c",
		GENERAL "HEADERS=a=b%00",
		GENERAL "CERTIFICATE=/proc/self/comm",
		TRACES "CLIENT_KEY=/",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
		CLEANUP(otlp_config_clear) struct otlp_config config;

		if (read_from(NULL, VARIABLES(GENERAL "ENDPOINT=" FLAG, wrong[i]), &config) != -EINVAL)
			fail_msg("%s is taken", wrong[i]);
	}
}

static void each_setting_is_read(void **state)
{
	const char *const *variables =
		VARIABLES(GENERAL "HEADERS=a=Basic dTpw==, b = 100%,", GENERAL "TIMEOUT=1",
	                  TRACES "TIMEOUT=2500", GENERAL "COMPRESSION=GZIP", GENERAL "PROTOCOL=grpc",
	                  TRACES "PROTOCOL=http/json", "OTEL_BSP_SCHEDULE_DELAY=200",
	                  "OTEL_BSP_MAX_QUEUE_SIZE=7", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=3",
	                  "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.25",
	                  "OTEL_RESOURCE_ATTRIBUTES=service.name=a,team=x%2Cy", "OTEL_SERVICE_NAME=shop");
	CLEANUP(otlp_config_clear) struct otlp_config config;

	(void)state;
	assert_int_equal(read_from(FLAG, variables, &config), 0);
	assert_string_equal(value_of(config.headers, "a"), "Basic dTpw==");
	assert_string_equal(value_of(config.headers, "b"), "100%");
	assert_int_equal(config.timeout_ms, 2500);
	assert_true(config.compresses && config.is_json);
	assert_int_equal(config.delay_ms, 200);
	assert_int_equal(config.queued_requests_max, 7);
	assert_int_equal(config.batch_spans, 3);
	assert_true(config.follows_parent && config.share == 0.25);
	assert_string_equal(value_of(config.resource, "service.name"), "shop");
	assert_string_equal(value_of(config.resource, "team"), "x,y");
}

static void any_other_wrong_value_leaves_the_default(void **state)
{
	const char *const *variables =
		VARIABLES(GENERAL "TIMEOUT=10s", GENERAL "COMPRESSION=zstd", GENERAL "PROTOCOL=grpc",
	                  "OTEL_BSP_SCHEDULE_DELAY=-1", "OTEL_BSP_MAX_QUEUE_SIZE=0",
	                  "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=many", "OTEL_TRACES_SAMPLER=traceidratio",
	                  "OTEL_TRACES_SAMPLER_ARG=0,5", "OTEL_RESOURCE_ATTRIBUTES=a=1,b=%ff");
	CLEANUP(otlp_config_clear) struct otlp_config config;

	(void)state;
	assert_int_equal(read_from(FLAG, variables, &config), 0);
	assert_int_equal(config.timeout_ms, 10000);
	assert_false(config.compresses || config.is_json);
	assert_int_equal(config.delay_ms, 5000);
	assert_int_equal(config.queued_requests_max, 10000);
	assert_int_equal(config.batch_spans, 512);
	assert_true(!config.follows_parent && config.share == 1);
	assert_int_equal(json_object_size(config.resource), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_flag_wins_then_the_endpoint_for_traces_which_is_used_as_it_is),
		cmocka_unit_test(a_wrong_destination_or_proof_is_refused),
		cmocka_unit_test(each_setting_is_read),
		cmocka_unit_test(any_other_wrong_value_leaves_the_default),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
