/*
 * SQLite's own file layer, with two options for the WAL that it lacks. Both are parameters of the URI:
 *
 *   wal_max=BYTES    A write past that size fails as on a full disk. No pragma bounds the WAL while a reader
 *                    holds a transaction open.
 *   readonly_wal=1   The WAL is neither created nor opened for writing, which SQLite does wherever it may,
 *                    even for a read-only connection.
 */
#pragma once

#define VFS_LOCKING "phpapm"
#define VFS_UNLOCKED "phpapm-unlocked" /* for files that no other process uses */

/* How many of this thread's writes to a WAL the system has failed. That tells a full disk from `wal_max`. */
unsigned vfs_failed_writes(void);

/* May be called again. */
void vfs_register(void);
