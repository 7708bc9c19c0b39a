/* Telling a damaged database of ours from a file that never was one. store.h has what is done about it. */
#pragma once

#include <stdbool.h>

/* Leaves a sign outside the file's bytes, where the file system allows it. */
void damage_mark_as_ours(int fd);
/* For a file that SQLite cannot read: whether it was ours, and not a newer version's. */
bool damage_is_ours(const char *path);
