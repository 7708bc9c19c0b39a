/*
 * A kept request as bytes, for every kind of store. Its id, series, times, outcome, failure's place, trace
 * id, path and host are left to the store, which searches by them.
 *
 * summary: method, pid, status, signal, partial, peak memory, spans dropped; the count and values of time_us
 *          (none if it was not measured); whether there is a trace, with its mode, trigger, shortfall and
 *          figures; and only if there is a parent span, its id and flags.
 * detail:  the failure's stack; spans, samples and the profile, each list after its length; and of a trace
 *          the count of functions, each one's name, file and line, the events' length, and their bytes.
 */
#pragma once

#include "storage/codec.h"
#include "storage/model.h"

/* Texts and stacks are given by numbers that the store chooses. NULL is 0. */
struct numbering {
	uint64_t (*of_text)(void *context, const struct text *text);
	uint64_t (*of_stack)(void *context, const struct stack *stack);
	void *context;
};

/* The way back. What these return is borrowed. */
struct lookup {
	struct text *(*text)(void *context, uint64_t number);
	struct stack *(*stack)(void *context, uint64_t number);
	void *context;
};

void request_encode_summary(const struct request *request, const struct numbering *numbering,
                            struct encoder *data);
void request_encode_detail(const struct request *request, const struct numbering *numbering,
                           struct encoder *data);

/* Each takes all that is left in `data`. The summary comes first. */
void request_decode_summary(struct request *request, const struct lookup *lookup, struct decoder *data);
void request_decode_detail(struct request *request, const struct lookup *lookup, struct decoder *data);
