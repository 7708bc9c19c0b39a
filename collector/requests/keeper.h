/* Which requests are kept in detail. All are counted either way. */
#pragma once

#include "storage/model.h"

struct keeper;

struct keeper *keeper_new(void);
void keeper_free(struct keeper *keeper);

bool keeper_wants(struct keeper *keeper, const struct request *request, int64_t now_ns);

/* How long an endpoint's requests have lately taken; 0 if it has had none. */
int64_t keeper_usual_us(const struct keeper *keeper, const struct series *series);
