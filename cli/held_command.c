#include "cli/held_command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/log.h"
#include "common/memory.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

__attribute__((noreturn)) static void run_when_released(int gate_fd, char *const *arguments)
{
	char byte;

	if (read(gate_fd, &byte, 1) != 1)
		_exit(EXIT_FAILURE);
	execvp(arguments[0], arguments);

	int error = errno;
	log_error("cannot run \"%s\" (%s): check its name, or give its whole path", arguments[0],
	          strerror(error));
	send(gate_fd, &byte, 1, MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int held_command_fork(char *const *arguments, struct held_command *ret)
{
	int gate[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return log_failure(-errno, "cannot start the command (%s): raise the limit on open files",
		                   strerror(errno));

	/* While that signal is ignored, the kernel throws exit statuses away. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid == 0) {
		signal(SIGCHLD, inherited);
		close(gate[1]);
		run_when_released(gate[0], arguments);
	}

	int error = pid < 0 ? errno : 0;
	close(gate[0]);
	if (error) {
		close(gate[1]);
		return log_failure(-error, "cannot start the command (%s): raise the limit on processes",
		                   strerror(error));
	}
	*ret = (struct held_command){.pid = pid, .gate_fd = gate[1]};
	return 0;
}

void held_command_release(struct held_command *command)
{
	char byte = 0;

	/* Its end closes with the exec, and answers if that fails. */
	if (command->pid)
		command->failed = send(command->gate_fd, &byte, 1, MSG_NOSIGNAL) != 1 ||
		                  read(command->gate_fd, &byte, 1) != 0;
}

int held_command_wait(struct held_command *command)
{
	int status = 0;

	if (!command->pid)
		return EXIT_SUCCESS;
	closep(&command->gate_fd);
	while (waitpid(command->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	command->pid = 0;
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
