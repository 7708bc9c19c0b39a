#pragma once

#include "bpf/records.h"

/* All zeros where the kernel has no BTF, or is older than 5.15 and cannot show a thread's system call. */
struct kernel_layout kernel_layout_find(void);
