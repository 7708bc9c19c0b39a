#include "cli/companion.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"

int companion_exec(char **arguments)
{
	CLEANUP(freep) char *name = memory_printf("apm_%s", arguments[0]);
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);

	arguments[0] = name;
	/* The one beside phpapm comes first, since it is of the same version. */
	if (self) {
		CLEANUP(freep) char *path = memory_printf("%s/%s", dirname(self), name);

		execv(path, arguments);
		if (errno != ENOENT)
			return log_failure(EXIT_FAILURE, "cannot run %s (%s): install it again", path,
			                   strerror(errno));
	}
	execvp(name, arguments);
	return log_failure(EXIT_FAILURE, "cannot run %s (%s): install it beside phpapm, or on the PATH", name,
	                   strerror(errno));
}
