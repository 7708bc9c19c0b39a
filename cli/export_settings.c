#include "cli/export_settings.h"

#include <string.h>

#include "cli/otel_variables.h"
#include "cli/secret_file.h"
#include "common/http_url.h"
#include "common/log.h"
#include "common/memory.h"

int clickhouse_access_read(const struct export_options *options, bool warns, struct clickhouse_access *ret)
{
	int error = 0;

	if (options->credentials_file)
		error = secret_file_read_credentials(options->credentials_file,
		                                     "--clickhouse-credentials-file", &ret->credentials);
	/* It cannot be seen, and is more often a slip than a password's last character. */
	if (!error && warns && options->credentials_file &&
	    ret->credentials[strlen(ret->credentials) - 1] == ' ')
		log_warning("the line in %s ends in a space, which counts as part of the password",
		            options->credentials_file);
	if (!error && options->ca_file)
		error = secret_file_read_pem(options->ca_file, "CERTIFICATE", "--clickhouse-ca-file",
		                             &ret->authorities);
	ret->config = (struct clickhouse_config){options->clickhouse_url, ret->credentials, ret->authorities};
	return error;
}

void clickhouse_access_clear(struct clickhouse_access *access)
{
	free(access->credentials);
	free(access->authorities);
}

bool exports_are_wanted(const struct export_options *options)
{
	return options->clickhouse_url || otel_is_wanted(options->otlp_endpoint);
}

int export_settings_read(const struct export_options *options, bool warns, struct export_settings *ret)
{
	int error = clickhouse_access_read(options, warns, &ret->clickhouse);

	return error ? error : otel_variables_read(options->otlp_endpoint, warns, &ret->otlp);
}

void export_settings_clear(struct export_settings *settings)
{
	clickhouse_access_clear(&settings->clickhouse);
	otlp_config_clear(&settings->otlp);
}

static bool is_on_loopback(const char *clickhouse_url)
{
	CLEANUP(freep)
	char *whole = memory_printf("%s%s", strstr(clickhouse_url, "://") ? "" : "http://", clickhouse_url);

	return http_url_is_loopback(whole);
}

char *export_node_url(const struct export_options *options, const struct listen_address *bound)
{
	CLEANUP(freep) char *name = listen_address_describe(bound);

	if (options->advertised_url)
		return memory_copy_string(options->advertised_url);
	if (listen_address_is_wildcard(bound))
		return memory_printf("http://" SHIPPER_OWN_ADDRESS "%s", strrchr(name, ':'));
	/* A server elsewhere would take its own loopback for this node's. */
	if (listen_address_is_loopback(bound) && !is_on_loopback(options->clickhouse_url))
		return NULL;
	return memory_printf("http://%s", name);
}
