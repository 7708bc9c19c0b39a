/* Untrusted text, measured and cut in a terminal's columns. Each result is the caller's to free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Call once, first. Where no locale is set, as in most containers, the terminal is taken to be UTF-8. */
void terminal_text_init(void);

/* `fancy` if the terminal shows UTF-8, else `plain`. */
const char *terminal_symbol(const char *fancy, const char *plain);

/* Nothing in the result can move the cursor, start an escape or reorder its line. The rest need such text. */
char *terminal_text(const char *untrusted);

int terminal_width(const char *text);

/* The bytes of its longest start that fits. */
size_t terminal_prefix_bytes(const char *text, int width);

/* At most that wide. What does not fit becomes an ellipsis: its end, or with `keep_end` its start. */
char *terminal_cut(const char *text, int width, bool keep_end);
/* The same, but a path that ends the line loses its start: its file and line say the most. */
char *terminal_cut_path(const char *line, int width);
