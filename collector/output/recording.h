/* Sums batches into one profile, in place of a store. */
#pragma once

#include "storage/batch.h"
#include "storage/reader.h"

struct recording;

struct recording *recording_new(void);
void recording_free(struct recording *recording);

void recording_add(struct recording *recording, const struct batch *batch);

/* Valid until the next call of any function here. */
const struct profile *recording_profile(struct recording *recording);
int64_t recording_samples(const struct recording *recording);
/* Of all causes together. */
int64_t recording_losses(const struct recording *recording);
