#pragma once

/*
 * Gives up every capability and the means to gain one; root also becomes `nobody`, with no groups. Call it
 * before any thread starts: capabilities belong to a thread. Logs a failure.
 */
int privileges_drop(void);
