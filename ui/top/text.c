#include "ui/top/text.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "common/memory.h"
#include "common/utf8.h"

/* With less room than this, a path would say nothing. */
#define PATH_WIDTH_MIN 12
#define ZERO_WIDTH_JOINER 0x200d

static bool is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void terminal_text_init(void)
{
	const char *chosen = setlocale(LC_CTYPE, "");
	const char *forced = getenv("LC_ALL");

	/* ssh also passes on locales that the machine lacks. */
	if (!chosen || (strcmp(chosen, "C") == 0 && !(forced && forced[0])))
		setlocale(LC_CTYPE, "C.UTF-8");
}

const char *terminal_symbol(const char *fancy, const char *plain)
{
	return is_utf8() ? fancy : plain;
}

/* Of valid UTF-8, whatever the locale. Moves `*text` past the character. */
static wchar_t next_character(const char **text)
{
	unsigned char first = *(*text)++;
	int more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
	wchar_t code = more ? first & (0x3f >> more) : first;

	while (more--)
		code = code << 6 | (*(*text)++ & 0x3f);
	return code;
}

/* Terminals disagree on how wide an emoji is once these have joined or restyled it. */
static bool changes_width(wchar_t code)
{
	return code == ZERO_WIDTH_JOINER || (code >= 0xfe00 && code <= 0xfe0f) ||
	       (code >= 0x1f3fb && code <= 0x1f3ff);
}

/* Invisible marks, among them those that turn the direction of writing. */
static bool is_layout_control(wchar_t code)
{
	return code == 0xad || code == 0x61c || code == 0xfeff || (code >= 0x200b && code <= 0x200f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f);
}

char *terminal_text(const char *untrusted)
{
	size_t length = strlen(untrusted);
	CLEANUP(freep) char *valid = memory_new(UTF8_REPAIRED_SIZE(length));
	char *text = memory_new(UTF8_REPAIRED_SIZE(length));
	char *end = text;

	utf8_repair(untrusted, length, valid);
	for (const char *at = valid; *at;) {
		const char *start = at;
		wchar_t code = next_character(&at);

		if (changes_width(code))
			continue;
		/* A combining mark with nothing before it would land on the neighbouring cell. */
		if (code >= 0x80 && (!is_utf8() || is_layout_control(code) || wcwidth(code) < (end == text)))
			end = stpcpy(end, terminal_symbol("\ufffd", "?"));
		else
			end = mempcpy(end, start, at - start);
	}
	return text;
}

int terminal_width(const char *text)
{
	int width = 0;

	while (*text)
		width += wcwidth(next_character(&text));
	return width;
}

size_t terminal_prefix_bytes(const char *text, int width)
{
	const char *end = text;

	for (const char *at = text; *at; end = at) {
		width -= wcwidth(next_character(&at));
		if (width < 0)
			break;
	}
	return end - text;
}

char *terminal_cut(const char *text, int width, bool keep_end)
{
	const char *ellipsis = terminal_symbol("…", "~");
	int excess = terminal_width(text) - width;

	if (excess <= 0 || width <= 0)
		return memory_copy_string(excess <= 0 ? text : "");
	if (!keep_end)
		return memory_printf("%.*s%s", (int)terminal_prefix_bytes(text, width - 1), text, ellipsis);
	for (excess++; excess > 0 && *text;)
		excess -= wcwidth(next_character(&text));
	return memory_printf("%s%s", ellipsis, text + terminal_prefix_bytes(text, 0));
}

char *terminal_cut_path(const char *line, int width)
{
	const char *space = strrchr(line, ' ');
	const char *path = space ? space + 1 : line;
	int room = width - terminal_width(line) + terminal_width(path);

	if (path[0] != '/' || room < PATH_WIDTH_MIN)
		return terminal_cut(line, width, false);

	CLEANUP(freep) char *end = terminal_cut(path, room, true);
	return memory_printf("%.*s%s", (int)(path - line), line, end);
}
