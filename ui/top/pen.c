#include "ui/top/pen.h"

#include <stdarg.h>

#include "common/memory.h"
#include "ui/top/text.h"

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
	CLEANUP(freep) char *raw = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&raw, format, arguments) < 0)
		abort(); /* out of memory: see common/memory.h */
	va_end(arguments);

	CLEANUP(freep) char *safe = terminal_text(raw);
	CLEANUP(freep) char *text = terminal_cut(safe, pen->width - pen->column, false);
	pen->write(style, text);
	pen->column += terminal_width(text);
}

void pen_pad_to(struct pen *pen, enum style style, int column)
{
	for (; pen->column < column && pen->column < pen->width; pen->column++)
		pen->write(style, " ");
}

void pen_end_line(struct pen *pen)
{
	pen->end_line(pen->line++);
	pen->column = 0;
}
