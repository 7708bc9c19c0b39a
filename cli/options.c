#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/units.h"

#define HZ_MAX 1000
#define BOTH (COMMAND_RUN | COMMAND_SERVE)

struct flag {
	const char *name;
	const char *value_name; /* NULL for a switch */
	const char *fallback;
	int commands;
	bool repeatable;
	/* Returns NULL, or what to give instead. */
	const char *(*set)(struct options *options, char *value);
	const char *help; /* NULL for one that users have no use for */
};

static const char *set_db(struct options *options, char *value)
{
	options->collector.db_path = value;
	return value[0] ? NULL : "give a file's path";
}

static const char *set_listen(struct options *options, char *value)
{
	return listen_address_parse(value, &options->listen) < 0
	               ? "give an address and a port, such as 127.0.0.1:9974 or [::1]:9974"
	               : NULL;
}

static const char *set_token_file(struct options *options, char *value)
{
	options->token_file = value;
	return value[0] ? NULL : "give a file's path";
}

static const char *set_no_auth(struct options *options, char *value)
{
	static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			options->no_auth = i % 2;
			return NULL;
		}
	}
	return "give true or false";
}

static const char *add_allowed_host(struct options *options, char *value)
{
	*ARRAY_APPEND(options->allowed_hosts, options->allowed_host_count) = value;
	return value[0] && !strpbrk(value, "/: ") ? NULL
	                                          : "give a host's name alone, such as apm.example.com";
}

static const char *add_pid(struct options *options, char *value)
{
	struct targets_config *targets = &options->collector.targets;
	int64_t pid;

	if (units_parse_integer(value, 1, INT_MAX, &pid) < 0)
		return "give the number of a process";
	*ARRAY_APPEND(targets->pids, targets->pid_count) = (pid_t)pid;
	return NULL;
}

static const char *set_hz(struct options *options, char *value)
{
	int64_t hz;

	if (units_parse_integer(value, 1, HZ_MAX, &hz) < 0)
		return "give a whole number from 1 to 1000";
	options->collector.hz = (int)hz;
	return NULL;
}

static const char *set_request_probes(struct options *options, char *value)
{
	static const char *const modes[] = {
		[REQUEST_PROBES_AUTO] = "auto",
		[REQUEST_PROBES_UPROBE] = "uprobe",
		[REQUEST_PROBES_BREAKPOINT] = "breakpoint",
	};

	for (size_t mode = 0; mode < ARRAY_LENGTH(modes); mode++) {
		if (strcasecmp(value, modes[mode]) == 0) {
			options->collector.targets.request_probes = mode;
			return NULL;
		}
	}
	return "give auto, uprobe or breakpoint";
}

static const char *set_retention(struct options *options, char *value)
{
	int64_t retention_ns;

	if (units_parse_duration_ns(value, &retention_ns) < 0 || retention_ns < NS_PER_S)
		return "give a time of a second or more with its unit, such as 90m, 36h or 7d";
	options->collector.limits.retention_s = retention_ns / NS_PER_S;
	return NULL;
}

static const char *set_max_db_size(struct options *options, char *value)
{
	int64_t *size_bytes = &options->collector.limits.size_bytes;

	if (units_parse_size_bytes(value, size_bytes) < 0 || *size_bytes < STORE_SIZE_BYTES_MIN)
		return "give a size of 1M or more, such as 512M or 2G";
	return NULL;
}

static const char *add_route(struct options *options, char *value)
{
	struct endpoint_rules *rules = &options->collector.endpoints;

	*ARRAY_APPEND(rules->routes, rules->route_count) = value;
	return endpoint_pattern_problem(value);
}

static const char *add_route_param(struct options *options, char *value)
{
	struct endpoint_rules *rules = &options->collector.endpoints;

	*ARRAY_APPEND(rules->parameters, rules->parameter_count) = value;
	return value[0] && !strpbrk(value, "?&=# ") ? NULL
	                                            : "give a query parameter's name alone, such as action";
}

static const char *add_ignored(struct options *options, char *value)
{
	struct endpoint_rules *rules = &options->collector.endpoints;

	*ARRAY_APPEND(rules->ignored, rules->ignored_count) = value;
	return endpoint_pattern_problem(value);
}

static const char *set_fd(int *fd, const char *value)
{
	int64_t number;

	if (units_parse_integer(value, 0, INT_MAX, &number) < 0)
		return "give a descriptor's number";
	*fd = (int)number;
	return NULL;
}

static const char *set_listen_fd(struct options *options, char *value)
{
	return set_fd(&options->listen_fd, value);
}

static const char *set_link_fd(struct options *options, char *value)
{
	return set_fd(&options->link_fd, value);
}

static const struct flag flags[] = {
	{"db", "PATH", "/var/lib/phpapm/apm.db", BOTH, false, set_db, "The database"},
	{"listen", "ADDR:PORT", "127.0.0.1:9974", BOTH, false, set_listen,
         "Where the UI and the API are served"},
	{"token-file", "PATH", NULL, BOTH, false, set_token_file, "Ask clients for the token in this file"},
	{"no-auth", NULL, NULL, BOTH, false, set_no_auth, "Serve beyond loopback without a token"},
	{"allow-host", "NAME", NULL, BOTH, true, add_allowed_host,
         "Also answer to this name, as behind a proxy"},
	{"pid", "PID", NULL, COMMAND_RUN, true, add_pid, "Watch only this process and its descendants"},
	{"hz", "N", "99", COMMAND_RUN, false, set_hz, "CPU samples a second"},
	{"request-probes", "MODE", "auto", COMMAND_RUN, false, set_request_probes,
         "auto, uprobe or breakpoint"},
	{"retention", "TIME", "7d", COMMAND_RUN, false, set_retention, "How long data is kept"},
	{"max-db-size", "SIZE", "1G", COMMAND_RUN, false, set_max_db_size,
         "The database and its WAL together"},
	{"route", "PATTERN", NULL, COMMAND_RUN, true, add_route, "Name endpoints so: /blog/{slug}, /files/*"},
	{"route-param", "NAME", NULL, COMMAND_RUN, true, add_route_param,
         "A query parameter that names endpoints"},
	{"ignore", "PATTERN", NULL, COMMAND_RUN, true, add_ignored, "Do not count such paths: /healthz"},
	{"listen-fd", "FD", NULL, COMMAND_SERVE, false, set_listen_fd, NULL},
	{"link-fd", "FD", NULL, COMMAND_SERVE, false, set_link_fd, NULL},
};

#define FLAG_COUNT ARRAY_LENGTH(flags)
/* getopt_long's values for the flags start past all characters. */
#define FIRST_FLAG_VALUE 256

/* Takes `string` over. */
static char *own(struct options *options, char *string)
{
	return *ARRAY_APPEND(options->owned, options->owned_count) = string;
}

static int apply(struct options *options, const struct flag *flag, const char *source, const char *value)
{
	const char *remedy = flag->set(options, own(options, memory_copy_string(value)));

	return remedy ? log_failure(-EINVAL, "%s cannot be \"%s\": %s", source, value, remedy) : 0;
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n");
}

/* An empty variable counts as unset. */
static int apply_environment(struct options *options, const struct flag *flag)
{
	CLEANUP(freep) char *variable = memory_printf("PHPAPM_%s", flag->name);
	bool applied = false;

	for (char *at = variable; *at; at++)
		*at = *at == '-' ? '_' : toupper((unsigned char)*at);

	const char *text = flag->help ? getenv(variable) : NULL;
	CLEANUP(freep) char *copy = text ? memory_copy_string(text) : NULL;
	for (char *rest = copy; rest;) {
		const char *value = trimmed(strsep(&rest, flag->repeatable ? "," : ""));

		if (value[0] && apply(options, flag, variable, value) < 0)
			return -EINVAL;
		applied |= value[0] != '\0';
	}
	return applied || !flag->fallback ? 0 : apply(options, flag, flag->name, flag->fallback);
}

static void list_flags(enum command command, struct option *list)
{
	for (size_t i = 0; i < FLAG_COUNT; i++) {
		if (flags[i].commands & command)
			*list++ = (struct option){flags[i].name,
			                          flags[i].value_name ? required_argument : optional_argument,
			                          NULL, FIRST_FLAG_VALUE + (int)i};
	}
	*list = (struct option){"help", no_argument, NULL, 'h'};
}

static int apply_arguments(enum command command, int count, char **arguments, struct options *options,
                           bool *given)
{
	struct option list[FLAG_COUNT + 2] = {0};

	list_flags(command, list);
	optind = 0;
	for (int found; (found = getopt_long(count, arguments, "+:h", list, NULL)) != -1;) {
		if (found == 'h') {
			options->help = true;
			return 0;
		}
		if (found == ':')
			return log_failure(-EINVAL, "%s needs a value: see 'phpapm %s --help'",
			                   arguments[optind - 1], arguments[0]);
		if (found < FIRST_FLAG_VALUE && optopt)
			return log_failure(-EINVAL, "there is no flag -%c: see 'phpapm %s --help'", optopt,
			                   arguments[0]);
		if (found < FIRST_FLAG_VALUE)
			return log_failure(-EINVAL, "there is no flag %s: see 'phpapm %s --help'",
			                   arguments[optind - 1], arguments[0]);

		const struct flag *flag = &flags[found - FIRST_FLAG_VALUE];
		CLEANUP(freep) char *source = memory_printf("--%s", flag->name);
		given[flag - flags] = true;
		if (apply(options, flag, source, optarg ? optarg : "true") < 0)
			return -EINVAL;
	}
	if (optind < count)
		return log_failure(-EINVAL, "\"%s\" is not a flag: see 'phpapm %s --help'", arguments[optind],
		                   arguments[0]);
	return 0;
}

static int check_access(const struct options *options)
{
	if (options->listen_fd >= 0)
		return 0;
	if (options->token_file && options->no_auth)
		return log_failure(-EINVAL,
		                   "--token-file and --no-auth contradict each other: give one of them");
	if (!options->token_file && !options->no_auth && !listen_address_is_loopback(&options->listen))
		return log_failure(-EINVAL, "--listen beyond loopback would show your data to the network: "
		                            "add --token-file PATH, or --no-auth");
	return 0;
}

int options_parse(enum command command, int count, char **arguments, struct options *ret)
{
	bool given[FLAG_COUNT] = {0};

	*ret = (struct options){.listen_fd = -1, .link_fd = -1};

	int error = apply_arguments(command, count, arguments, ret, given);
	if (error || ret->help)
		return error;
	for (size_t i = 0; !error && i < FLAG_COUNT; i++) {
		if (!given[i] && (flags[i].commands & command))
			error = apply_environment(ret, &flags[i]);
	}
	return error ? error : check_access(ret);
}

void options_clear(struct options *options)
{
	while (options->owned_count)
		free(options->owned[--options->owned_count]);
	free(options->owned);
	free(options->allowed_hosts);
	free(options->collector.targets.pids);
	free(options->collector.endpoints.routes);
	free(options->collector.endpoints.parameters);
	free(options->collector.endpoints.ignored);
}

void options_print_help(enum command command)
{
	for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
		if (!(flag->commands & command) || !flag->help)
			continue;

		CLEANUP(freep)
		char *usage = memory_printf("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
		printf("  %-23s %s", usage, flag->help);
		if (flag->fallback)
			printf(" (default %s)", flag->fallback);
		puts(flag->repeatable ? " (repeatable)" : "");
	}
	puts("\nEach flag is also an environment variable: PHPAPM_DB for --db. Commas part repeated values.");
}
