/* Tells the words in a URL from its ids and secrets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum segment_kind {
	SEGMENT_WORDS,
	SEGMENT_NUMBER,
	SEGMENT_TOKEN, /* also UUIDs and hashes: nothing tells them from one that grants access */
	SEGMENT_EMAIL,
};

struct segment_class {
	enum segment_kind kind;
	size_t extension_length; /* of a number or token, with the dot */
};

/* `text` is percent-decoded. `expect_secret` lowers the bar for a token. */
struct segment_class segment_classify(const char *text, size_t length, bool expect_secret);

/* Whether what follows is likely to be a secret, as after "reset-password". */
bool segment_announces_secret(const char *text, size_t length);
