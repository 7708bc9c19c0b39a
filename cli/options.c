#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <string.h>

#include "cli/flags.h"
#include "common/log.h"
#include "common/memory.h"

/* What is set for these should not change a command that is typed beside them. */
#define SERVING_COMMANDS (COMMAND_RUN | COMMAND_SERVE)
/* getopt_long's values for the flags start past all characters. */
#define FIRST_FLAG_VALUE 256

char *options_own(struct options *options, char *string)
{
	return *ARRAY_APPEND(options->owned, options->owned_count) = string;
}

static int apply(struct options *options, const struct flag *flag, const char *source, const char *value)
{
	const char *remedy = flag->set(options, options_own(options, memory_copy_string(value)));

	/* A URL that is refused may hold a password. */
	if (remedy && flag->value_name && strcmp(flag->value_name, "URL") == 0)
		return log_failure(-EINVAL, "%s cannot be that URL: %s", source, remedy);
	if (remedy)
		return log_failure(-EINVAL, "%s cannot be \"%s\": %s", source, value, remedy);
	if (flag->commands & COMMAND_HTTP)
		*ARRAY_APPEND(options->http_flags, options->http_flag_count) =
			options_own(options, memory_printf("--%s=%s", flag->name, value));
	return 0;
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n");
}

/* An empty variable counts as unset. */
static int apply_environment(enum command command, struct options *options, const struct flag *flag,
                             bool *applied)
{
	CLEANUP(freep) char *variable = memory_printf("PHPAPM_%s", flag->name);

	for (char *at = variable; *at; at++)
		*at = *at == '-' ? '_' : toupper((unsigned char)*at);

	const char *text = flag->help && (command & SERVING_COMMANDS) ? getenv(variable) : NULL;
	CLEANUP(freep) char *copy = text ? memory_copy_string(text) : NULL;
	for (char *rest = copy; rest;) {
		const char *value = trimmed(strsep(&rest, flag->repeatable ? "," : ""));

		if (value[0] && apply(options, flag, variable, value) < 0)
			return -EINVAL;
		*applied |= value[0] != '\0';
	}
	return *applied || !flag->fallback ? 0 : apply(options, flag, flag->name, flag->fallback);
}

static void list_flags(enum command command, struct option *list)
{
	for (size_t i = 0; i < flag_count; i++) {
		if (flags[i].commands & command)
			*list++ = (struct option){flags[i].name,
			                          flags[i].value_name ? required_argument : optional_argument,
			                          NULL, FIRST_FLAG_VALUE + (int)i};
	}
	*list = (struct option){"help", no_argument, NULL, 'h'};
}

static int value_of(const struct option *list, const char *name)
{
	while (strcmp(list->name, name) != 0)
		list++;
	return list->val;
}

static int apply_arguments(enum command command, int count, char **arguments, struct options *options,
                           bool *given)
{
	CLEANUP(freep) struct option *list = memory_new((flag_count + 2) * sizeof(*list));
	const char *letters = command == COMMAND_RECORD ? "+:ho:" : "+:h";

	list_flags(command, list);
	optind = 0;
	for (int found; (found = getopt_long(count, arguments, letters, list, NULL)) != -1;) {
		if (found == 'h') {
			options->help = true;
			return 0;
		}
		if (found == 'o')
			found = value_of(list, "output");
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
	if (optind < count && command == COMMAND_RECORD)
		options->record.command = arguments + optind;
	else if (optind < count)
		return log_failure(-EINVAL, "\"%s\" is not a flag: see 'phpapm %s --help'", arguments[optind],
		                   arguments[0]);
	return 0;
}

static int check_access(const struct options *options)
{
	if (options->token_file && options->no_auth)
		return log_failure(-EINVAL,
		                   "--token-file and --no-auth contradict each other: give one of them");
	if (!options->token_file && !options->no_auth && !listen_address_is_loopback(&options->listen))
		return log_failure(-EINVAL, "--listen beyond loopback would show your data to the network: "
		                            "add --token-file PATH, or --no-auth");
	return 0;
}

static bool is_given(const bool *given, const char *name)
{
	size_t i = 0;

	while (strcmp(flags[i].name, name) != 0)
		i++;
	return given[i];
}

static bool is_about_clickhouse(const struct flag *flag)
{
	return strncmp(flag->name, "clickhouse", strlen("clickhouse")) == 0 ||
	       strcmp(flag->name, "advertise") == 0 || strcmp(flag->name, "node-token-file") == 0;
}

static int check_clickhouse(const struct options *options, const bool *given)
{
	const struct export_options *exports = &options->exports;

	for (size_t i = 0; !exports->clickhouse_url && i < flag_count; i++) {
		if (given[i] && is_about_clickhouse(&flags[i]))
			return log_failure(-EINVAL, "--%s does nothing without --clickhouse URL: add that",
			                   flags[i].name);
	}
	if (exports->clickhouse_url && exports->ca_file &&
	    strncasecmp(exports->clickhouse_url, "https:", strlen("https:")) != 0)
		return log_failure(-EINVAL, "--clickhouse-ca-file does nothing without TLS: "
		                            "give --clickhouse a URL that starts with https://");
	return 0;
}

static int settle_recording(struct options *options)
{
	struct record_options *record = &options->record;

	if (options->collector.targets.pid_count + (record->command != NULL) != 1)
		return log_failure(-EINVAL,
		                   "name one thing to record: either --pid PID, or a command after --");
	if (!record->format && record->path && strcmp(record->path, "-") != 0)
		record->format = profile_format_for_path(record->path);
	else if (!record->format)
		record->format = profile_format_find(record->path ? "folded" : "svg");
	if (record->format)
		return 0;

	CLEANUP(freep) char *extensions = profile_format_extensions();
	return log_failure(-EINVAL,
	                   "cannot tell the format of %s: add --format, or end its name in one of %s",
	                   record->path, extensions);
}

int options_parse(enum command command, int count, char **arguments, struct options *ret)
{
	CLEANUP(freep) bool *given = memory_new(flag_count * sizeof(*given));

	*ret = (struct options){.listen_fd = -1, .link_fd = -1, .end_fd = -1, .place_fd = -1};

	int error = apply_arguments(command, count, arguments, ret, given);
	if (error || ret->help)
		return error;
	if (command == COMMAND_SERVE && is_given(given, "db") && is_given(given, "clickhouse"))
		return log_failure(-EINVAL,
		                   "--db and --clickhouse are two stores to serve: give one of them");
	/* A flag wins over a variable, also over that of the other store. */
	bool serves_file = command == COMMAND_SERVE && is_given(given, "db");
	for (size_t i = 0; !error && i < flag_count; i++) {
		bool is_overruled = serves_file && is_about_clickhouse(&flags[i]);

		if (!given[i] && !is_overruled && (flags[i].commands & command))
			error = apply_environment(command, ret, &flags[i], &given[i]);
	}
	if (!error && command == COMMAND_HTTP && ret->link_fd < 0)
		return log_failure(-EINVAL, "only 'phpapm run' starts this command: use 'phpapm serve'");
	if (error || !(command & (SERVING_COMMANDS | COMMAND_RECORD)))
		return error;
	if (command == COMMAND_RECORD)
		return settle_recording(ret);
	return check_access(ret) < 0 ? -EINVAL : check_clickhouse(ret, given);
}

void options_clear(struct options *options)
{
	while (options->owned_count)
		free(options->owned[--options->owned_count]);
	free(options->owned);
	free(options->allowed_hosts);
	free(options->http_flags);
	free(options->collector.targets.pids);
	free(options->collector.targets.containers.namespaces);
	free(options->collector.targets.containers.excluded);
	free(options->collector.natives.names);
	free(options->collector.natives.probes);
	free(options->collector.endpoints.routes);
	free(options->collector.endpoints.parameters);
	free(options->collector.endpoints.ignored);
}

void options_print_help(enum command command)
{
	for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
		if (!(flag->commands & command) || !flag->help)
			continue;

		CLEANUP(freep)
		char *usage = memory_printf("--%s %s", flag->name, flag->value_name ? flag->value_name : "");
		printf("  %-35s %s", usage, flag->help);
		if (flag->fallback)
			printf(" (default %s)", flag->fallback);
		puts(flag->repeatable && command != COMMAND_RECORD ? " (repeatable)" : "");
	}
	if (command & SERVING_COMMANDS)
		puts("\nEach flag is also an environment variable: PHPAPM_DB for --db. Commas part repeated "
		     "values.");
}
