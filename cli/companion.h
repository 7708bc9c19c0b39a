/*
 * A command that needs large libraries is a program of its own: `phpapm top` is apm_top. phpapm itself then
 * maps none of them, which keeps the privileged collector small.
 */
#pragma once

/* `arguments` start with the command's name. Becomes apm_NAME, or logs why not and returns an exit status. */
int companion_exec(char **arguments);
