/*
 * Turns ids back into texts, stacks and subjects, many in one statement. All that it returns is borrowed.
 * Id 0 gives NULL or a subject without parts, and a text or a stack that is not stored gives FRAME_UNKNOWN.
 */
#pragma once

#include "storage/clickhouse/connection.h"
#include "storage/rollup.h"

/*
 * In the table `names`, a stack's parts are the function, file and line of each frame. A subject's are a
 * frame's, its label, system and statement, and a 0, which tells it from a stack.
 */
#define FRAME_PARTS 3
#define SUBJECT_PARTS 7

struct glossary;

struct glossary *glossary_new(void);
/* Suits result_own(). */
void glossary_free(void *object);

void glossary_want(struct glossary *glossary, uint64_t id);
/* What is wanted, and its parts. */
void glossary_load(struct glossary *glossary, struct connection *connection);
size_t glossary_size_bytes(const struct glossary *glossary);

struct text *glossary_text(struct glossary *glossary, uint64_t id);
struct stack *glossary_stack(struct glossary *glossary, uint64_t id);
struct subject glossary_subject(struct glossary *glossary, uint64_t id);
