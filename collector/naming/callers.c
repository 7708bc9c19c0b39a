#include "collector/naming/callers.h"

#include <string.h>

#include "common/memory.h"

/* Composer's folder, Debian's, and the code that Symfony generates. */
static const char *const library_folders[] = {"/vendor/", "/usr/share/php/", "/var/cache/"};

/* As a class's name, or as a part of its namespace. */
static const char *const database_layers[] = {"Database", "DB", "DBAL", "ORM", "Rdbms", "wpdb"};

/* What frameworks call to report an exception and render its page, and once the response is made. */
static const char *const aftermath_methods[] = {
	"handleException", "handleThrowable", "renderException", "reportException", "terminate",
};

static bool is_in_library(const struct frame *frame)
{
	for (size_t i = 0; i < ARRAY_LENGTH(library_folders); i++) {
		if (strstr(frame->file->chars, library_folders[i]))
			return true;
	}
	return false;
}

static bool is_in_database_layer(const struct frame *frame)
{
	const char *part = frame->function->chars;

	for (size_t length; part[length = strcspn(part, "\\:")]; part += length + 1) {
		for (size_t i = 0; i < ARRAY_LENGTH(database_layers); i++) {
			if (strlen(database_layers[i]) == length &&
			    strncasecmp(part, database_layers[i], length) == 0)
				return true;
		}
	}
	return false;
}

const struct frame *innermost_php_frame(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (stack->frames[i].file)
			return &stack->frames[i];
	}
	return NULL;
}

/* WordPress itself is a library to its themes and plugins, but is the application where none takes part. */
static const struct frame *wordpress_frame(const struct stack *stack, const struct frame *core)
{
	for (const struct frame *frame = core; frame < stack->frames + stack->depth; frame++) {
		if (frame->file && strstr(frame->file->chars, "/wp-content/") && !is_in_library(frame))
			return frame;
	}
	return core;
}

const struct frame *application_frame(const struct stack *stack)
{
	const struct frame *library = NULL;

	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = &stack->frames[i];

		if (!frame->file || is_in_database_layer(frame))
			continue;
		if (!is_in_library(frame))
			return strstr(frame->file->chars, "/wp-includes/") ? wordpress_frame(stack, frame)
			                                                   : frame;
		if (!library)
			library = frame;
	}
	return library ? library : innermost_php_frame(stack);
}

bool is_in_aftermath(const struct stack *stack)
{
	const struct frame *innermost = innermost_php_frame(stack);

	if (!innermost)
		return false;
	/* Libraries have such methods too, which throw the real exception themselves. */
	for (const struct frame *frame = innermost + 1; frame < stack->frames + stack->depth; frame++) {
		const char *colon = strrchr(frame->function->chars, ':');

		for (size_t i = 0; colon && i < ARRAY_LENGTH(aftermath_methods); i++) {
			if (strcmp(colon + 1, aftermath_methods[i]) == 0)
				return true;
		}
	}
	return false;
}
