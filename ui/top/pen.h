/* Writes lines, to the screen or to a file alike. All text passes through here, and is made safe here. */
#pragma once

#include <limits.h>

/* For a file: nothing is cut. */
#define PEN_UNLIMITED (INT_MAX / 2)

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_HEADING,
	STYLE_SELECTED,
	STYLE_WARNING,
	STYLE_ERROR,
	/* Kinds of time. */
	STYLE_CPU,
	STYLE_DATABASE,
	STYLE_NETWORK,
	STYLE_CONTENTION,
	STYLE_COUNT,
};

struct pen {
	void (*write)(enum style style, const char *text);
	void (*end_line)(int line);
	int width;
	int line;
	int column;
};

/* What does not fit on the line is cut. */
void pen_print(struct pen *pen, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void pen_pad_to(struct pen *pen, enum style style, int column);
void pen_end_line(struct pen *pen);
