/* Which frame of a stack a developer would go and change. */
#pragma once

#include "storage/model.h"

/* The innermost frame that is written in PHP, or NULL. */
const struct frame *innermost_php_frame(const struct stack *stack);

/* The innermost one outside libraries and database layers; failing that, the best there is, or NULL. */
const struct frame *application_frame(const struct stack *stack);

/* Whether a framework is dealing with an earlier exception, or clearing up after its response. */
bool is_in_aftermath(const struct stack *stack);
