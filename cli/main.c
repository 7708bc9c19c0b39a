#include <string.h>

#include "cli/commands.h"
#include "common/log.h"
#include "common/memory.h"

static const struct subcommand {
	const char *name;
	enum command command;
	int (*run)(struct options *options);
	const char *help;
} subcommands[] = {
	{"run", COMMAND_RUN, command_run, "Watch PHP, store what is seen, and serve the UI (needs root)"},
	{"serve", COMMAND_SERVE, command_serve, "Serve the UI alone, over a database file"},
};

static void print_help(FILE *stream)
{
	fputs("phpapm tells why a PHP request was slow, with nothing installed in PHP.\n\n"
	      "Usage: phpapm COMMAND [FLAGS]\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++)
		fprintf(stream, "  %-8s %s\n", subcommands[i].name, subcommands[i].help);
	fputs("\n'phpapm COMMAND --help' lists a command's flags, and 'phpapm --version' prints the "
	      "version.\n",
	      stream);
}

static int run(const struct subcommand *subcommand, int count, char **arguments)
{
	CLEANUP(options_clear) struct options options = {0};

	if (options_parse(subcommand->command, count, arguments, &options) < 0)
		return EXIT_USAGE;
	if (!options.help)
		return subcommand->run(&options) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;

	printf("Usage: phpapm %s [FLAGS]\n\n%s.\n\n", subcommand->name, subcommand->help);
	options_print_help(subcommand->command);
	return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
	if (count < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}

	const char *word = arguments[1];
	for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
		if (strcmp(word, subcommands[i].name) == 0)
			return run(&subcommands[i], count - 1, arguments + 1);
	}
	if (strcmp(word, "--version") == 0) {
		puts("phpapm " PHPAPM_VERSION);
		return EXIT_SUCCESS;
	}
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	log_error("there is no command \"%s\": see 'phpapm --help'", word);
	return EXIT_USAGE;
}
