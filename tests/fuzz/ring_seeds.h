/* Tapes with each type of record, in an order that the kernel programs could send. */
#pragma once

#include "tests/unit/replay_fixture.h"

/* Native samples point into a specimen that is mapped here. */
#define SPECIMEN_ADDRESS 0x200000000000

void ring_seeds_add(void);
