#include "collector/kernel/record_texts.h"

#include <string.h>

#include "bpf/records.h"

struct record_text record_texts_next(struct record_texts *texts)
{
	struct record_text text = {.bytes = ""};
	uint16_t prefix;

	if (texts->end - texts->at < (ptrdiff_t)sizeof(prefix))
		return text;
	memcpy(&prefix, texts->at, sizeof(prefix));

	const char *bytes = texts->at + sizeof(prefix);
	size_t length = prefix & TEXT_LENGTH_MASK;
	if (length > (size_t)(texts->end - bytes)) {
		texts->at = texts->end;
		return text;
	}
	texts->at = bytes + length;

	if (!(prefix & TEXT_UNREAD))
		return (struct record_text){.bytes = bytes, .length = length, .cut = prefix & TEXT_CUT};
	if (length == sizeof(text.unread))
		memcpy(&text.unread, bytes, length);
	return text;
}
