#include "ui/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/log.h"

/* `nobody`, by number: a container image may have no user database. */
#define NOBODY_ID 65534

static void empty_bounding_set(void)
{
	/* This ends at the last capability, or at once without CAP_SETPCAP: no_new_privs covers that. */
	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
		continue;
}

static int become_nobody(void)
{
	if (setgroups(0, NULL) < 0 || setresgid(NOBODY_ID, NOBODY_ID, NOBODY_ID) < 0 ||
	    setresuid(NOBODY_ID, NOBODY_ID, NOBODY_ID) < 0)
		return log_failure(
			-errno,
			"the HTTP server cannot become the user nobody (%s), and does not serve as "
			"root: grant CAP_SETUID and CAP_SETGID, or start it as another user",
			strerror(errno));
	return 0;
}

int privileges_drop(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	empty_bounding_set();
	if (getuid() == 0 || geteuid() == 0) {
		int error = become_nobody();

		if (error)
			return error;
	}
	/* An empty permitted set empties the ambient one. */
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return log_failure(-errno,
		                   "the HTTP server cannot give up its capabilities (%s): allow capset and "
		                   "prctl in the seccomp profile",
		                   strerror(errno));
	return 0;
}
