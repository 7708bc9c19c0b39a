/*
 * What was lately worked out from some bytes, such as a statement's text. Most of an application's requests
 * repeat one another. Only a salted hash of the bytes is kept.
 */
#pragma once

#include "storage/model.h"

struct recent;

struct recent *recent_new(uint64_t salt);
void recent_free(struct recent *recent);

/* `kind` tells apart the uses of equal bytes. */
uint64_t recent_key(const struct recent *recent, uint64_t kind, const void *bytes, size_t length);
/* A new reference, or NULL. */
struct text *recent_text(const struct recent *recent, uint64_t key);
/* Returns `text`, which may be NULL. */
struct text *recent_keep_text(struct recent *recent, uint64_t key, struct text *text);

/* As application_frame(). */
const struct frame *recent_application_frame(struct recent *recent, const struct stack *stack);
