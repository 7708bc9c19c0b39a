#include "collector/naming/endpoints.h"

#include <string.h>

#include "collector/naming/ascii.h"
#include "collector/naming/name_tree.h"
#include "collector/naming/segment.h"
#include "collector/naming/url.h"
#include "common/memory.h"
#include "common/overflow.h"
#include "common/utf8.h"

/* Longer segments are no route's name, and are written as {long}. In a path they may take twice as much. */
#define SEGMENT_LENGTH_MAX 100

/* Each kept request stores its path. Longer ones end in CUT_MARK. */
#define PATH_LENGTH_MAX 512

#define CUT_MARK "/..."

/* Clients can send any word as the method. Those not listed count as the last. */
static const char *const method_names[] = {
	"GET",    "POST",     "HEAD",       "PUT",   "DELETE", "PATCH", "OPTIONS", "CONNECT",
	"TRACE",  "PROPFIND", "PROPPATCH",  "MKCOL", "COPY",   "MOVE",  "LOCK",    "UNLOCK",
	"REPORT", "SEARCH",   "MKCALENDAR", "PURGE", "QUERY",  "OTHER",
};
#define METHOD_COUNT ARRAY_LENGTH(method_names)

struct endpoint_namer {
	const struct endpoint_rules *rules;
	struct name_tree *tree;
	struct text *methods[METHOD_COUNT];
	struct text *not_found[METHOD_COUNT];
	struct text *other;
};

/* Has room past the longest text for one more segment, so that each can be written and then taken back. */
struct buffer {
	size_t length;
	char bytes[PATH_LENGTH_MAX + 8 * SEGMENT_LENGTH_MAX];
};

static void put(struct buffer *buffer, const char *string)
{
	buffer->length = stpcpy(buffer->bytes + buffer->length, string) - buffer->bytes;
}

static bool is_printable_utf8(const char *text, size_t length)
{
	char repaired[UTF8_REPAIRED_SIZE(2 * SEGMENT_LENGTH_MAX)];

	return utf8_repair(text, length, repaired) == length && memcmp(text, repaired, length) == 0;
}

/* Spells equal segments alike however they were encoded, and so that none passes for a placeholder. */
static void put_words(struct buffer *buffer, const char *text, size_t length, size_t length_max)
{
	static const char hex[] = "0123456789ABCDEF";
	size_t start = buffer->length;
	bool checked = false;
	bool printable = false;

	for (size_t i = 0; i < length && length <= length_max; i++) {
		unsigned char c = text[i];

		if (c >= 0x80 && !checked) {
			printable = is_printable_utf8(text, length);
			checked = true;
		}
		if (c >= 0x80 ? printable : ascii_is_alnum(c) || ascii_is_one_of(c, "-._~+,:@!$()'[]")) {
			buffer->bytes[buffer->length++] = c;
			continue;
		}
		buffer->bytes[buffer->length++] = '%';
		buffer->bytes[buffer->length++] = hex[c >> 4];
		buffer->bytes[buffer->length++] = hex[c & 0xf];
	}
	if (length > length_max || buffer->length - start > length_max) {
		buffer->length = start;
		put(buffer, "{long}");
	}
}

static void put_segment(struct buffer *buffer, const struct url_segment *segment, struct segment_class class,
                        bool in_path)
{
	size_t length_max = in_path ? 2 * SEGMENT_LENGTH_MAX : SEGMENT_LENGTH_MAX;

	if (class.kind == SEGMENT_WORDS || (class.kind == SEGMENT_NUMBER && in_path)) {
		put_words(buffer, segment->text, segment->length, length_max);
	} else if (class.kind == SEGMENT_EMAIL) {
		put(buffer, "{email}");
	} else {
		put(buffer, in_path ? "{token}" : "{id}");
		put_words(buffer, segment->text + segment->length - class.extension_length,
		          class.extension_length, length_max);
	}
}

static void classify(const struct url *url, uint32_t secrets, struct segment_class *classes)
{
	bool expect_secret = false;

	for (size_t i = 0; i < url->segment_count; i++) {
		const struct url_segment *segment = &url->segments[i];

		if (secrets & (1U << i))
			classes[i] = (struct segment_class){.kind = SEGMENT_TOKEN};
		else
			classes[i] = segment_classify(segment->text, segment->length, expect_secret);
		/* It carries over ids, as in /reset/17/TOKEN. */
		if (classes[i].kind == SEGMENT_WORDS && i + 1 < url->segment_count)
			expect_secret = segment_announces_secret(segment->text, segment->length);
	}
}

static void put_path(struct buffer *buffer, const struct url *url, const struct segment_class *classes,
                     bool in_path)
{
	size_t length_max = (in_path ? PATH_LENGTH_MAX : NAME_LENGTH_MAX / 2) - strlen(CUT_MARK);
	bool cut = url->path_cut;

	for (size_t i = 0; i < url->segment_count; i++) {
		size_t start = buffer->length;

		put(buffer, "/");
		put_segment(buffer, &url->segments[i], classes[i], in_path);
		if (in_path && url->segments[i].has_matrix)
			put(buffer, ";{matrix}");
		if (buffer->length > length_max) {
			buffer->length = start;
			cut = true;
			break;
		}
	}
	if (cut)
		put(buffer, CUT_MARK);
	else
		put(buffer, url->trailing_slash || !url->segment_count ? "/" : "");
}

/* Those that do not fit are left off. */
static void add_parameters(const struct endpoint_rules *rules, const struct url *url, struct buffer *buffer,
                           struct name_draft *draft)
{
	const char *separator = "?";

	for (size_t i = 0; i < rules->parameter_count && draft->step_count + 2 <= NAME_STEPS_MAX; i++) {
		const char *name = rules->parameters[i];
		char text[URL_DECODED_SIZE];
		struct url_segment value = {.text = text};
		size_t start = buffer->length;

		if (!url_find_parameter(url, name, text, sizeof(text), &value.length))
			continue;
		put(buffer, separator);
		put_words(buffer, name, strlen(name), SEGMENT_LENGTH_MAX);
		put(buffer, "=");
		put_segment(buffer, &value, segment_classify(text, value.length, false), false);
		if (buffer->length > NAME_LENGTH_MAX)
			return;
		buffer->bytes[buffer->length] = '\0';
		name_draft_split(draft, buffer->bytes + start, false);
		separator = "&";
	}
}

static size_t find_method(const struct endpoint_namer *namer, const struct request_line *line)
{
	size_t i = 0;

	for (; i < METHOD_COUNT - 1; i++)
		if (namer->methods[i]->length == line->method_length &&
		    memcmp(method_names[i], line->method, line->method_length) == 0)
			break;
	return i;
}

/* The first that matches, or NULL. */
static const char *find_pattern(char **patterns, size_t count, const struct url *url, uint32_t *secrets)
{
	for (size_t i = 0; i < count; i++)
		if (url_matches(url, patterns[i], secrets))
			return patterns[i];
	*secrets = 0;
	return NULL;
}

static struct text *join(const char *method, const char *rest)
{
	CLEANUP(freep) char *name = memory_printf("%s %s", method, rest);

	return text_from(name);
}

bool endpoint_namer_ignores(const struct endpoint_namer *namer, const struct request_line *line)
{
	struct url url;
	uint32_t secrets;

	if (!namer->rules->ignored_count)
		return false;
	url_parse(line, &url);
	return find_pattern(namer->rules->ignored, namer->rules->ignored_count, &url, &secrets) != NULL;
}

void endpoint_namer_name(struct endpoint_namer *namer, struct text *service, const struct request_line *line,
                         int status, struct endpoint_name *ret)
{
	enum name_use use = status == 0 ? NAME_PREVIEW : status == 404 ? NAME_KNOWN_ONLY : NAME_LEARN;
	size_t method = find_method(namer, line);
	struct name_draft draft = {.method = namer->methods[method]};
	struct segment_class classes[URL_SEGMENTS_MAX] = {0};
	struct buffer buffer;
	struct url url;
	const char *route = NULL;
	size_t path_steps;
	uint32_t secrets;

	url_parse(line, &url);
	if (line->routes)
		route = find_pattern(line->routes->patterns, line->routes->count, &url, &secrets);
	if (!route)
		route = find_pattern(namer->rules->routes, namer->rules->route_count, &url, &secrets);
	classify(&url, secrets, classes);

	buffer.length = 0;
	put_path(&buffer, &url, classes, true);
	ret->path = text_new(buffer.bytes, buffer.length);
	ret->method = text_ref(namer->methods[method]);

	buffer.length = 0;
	if (route)
		buffer.length = strnlen(route, NAME_LENGTH_MAX); /* counts towards the name's length */
	else
		put_path(&buffer, &url, classes, false);
	name_draft_split(&draft, route ? route : buffer.bytes, route != NULL);
	path_steps = draft.step_count;
	add_parameters(namer->rules, &url, &buffer, &draft);

	/* A route is a name whatever the status and the caps. */
	ret->endpoint = NULL;
	if (!route || draft.step_count > path_steps)
		ret->endpoint = name_tree_resolve(namer->tree, service, &draft, use);
	if (!ret->endpoint && route)
		ret->endpoint = join(method_names[method], route);
	if (!ret->endpoint && use == NAME_LEARN)
		overflow_add(OVERFLOW_endpoints, 1);
	if (!ret->endpoint)
		ret->endpoint = text_ref(use == NAME_KNOWN_ONLY ? namer->not_found[method] : namer->other);
}

void endpoint_namer_restore(struct endpoint_namer *namer, const char *service, const char *pattern)
{
	CLEANUP(text_unrefp) struct text *name = text_from(service);

	name_tree_restore(namer->tree, name, pattern);
}

struct endpoint_namer *endpoint_namer_new(const struct endpoint_rules *rules, endpoint_learned_fn *learned,
                                          void *context)
{
	struct endpoint_namer *namer = memory_new(sizeof(*namer));

	namer->rules = rules;
	namer->tree = name_tree_new(learned, context);
	namer->other = text_from("(other)");
	for (size_t i = 0; i < METHOD_COUNT; i++) {
		namer->methods[i] = text_from(method_names[i]);
		namer->not_found[i] = join(method_names[i], "(not found)");
	}
	return namer;
}

void endpoint_namer_free(struct endpoint_namer *namer)
{
	if (!namer)
		return;
	for (size_t i = 0; i < METHOD_COUNT; i++) {
		text_unref(namer->methods[i]);
		text_unref(namer->not_found[i]);
	}
	text_unref(namer->other);
	name_tree_free(namer->tree);
	free(namer);
}
