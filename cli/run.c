#include "cli/commands.h"
#include "cli/exports.h"
#include "cli/http_child.h"
#include "cli/token.h"
#include "collector/export/otlp_queue.h"
#include "common/memory.h"

/* The HTTP process reads all this again. A mistake should stop the start, and not that process alone. */
static int check_settings(const struct options *options, bool *has_otlp)
{
	CLEANUP(freep) char *token = NULL;
	CLEANUP(export_settings_clear) struct export_settings settings = {0};
	int error = options->token_file ? token_read(options->token_file, &token) : 0;

	if (!error)
		error = export_settings_read(&options->exports, true, &settings);
	*has_otlp = settings.otlp.url != NULL;
	return error;
}

int command_run(struct options *options)
{
	CLEANUP(http_child_clear)
	struct http_child child = {.options = options, .listen_fd = -1, .place_fd = -1, .end_fd = -1};
	struct collector_config config = options->collector;
	bool has_otlp;
	int error = check_settings(options, &has_otlp);

	if (error)
		return error;
	child.listen_fd = listen_open(&options->listen);
	if (child.listen_fd < 0)
		return child.listen_fd;
	child.place_fd = has_otlp ? otlp_place_new() : -1;
	if (has_otlp && child.place_fd < 0)
		return child.place_fd;

	config.hooks = (struct collector_hooks){.context = &child, .start_server = http_child_start};
	error = collector_run(&config);
	http_child_finish(&child);
	return error;
}
