"""A program in a terminal of its own, which tmux emulates."""

import re
import subprocess

from bench.stack import Service, StackError
from bench.stack.service import run

# The shell outlives the program, to show its status and the terminal that it left.
SCRIPT = '"$@"; echo "exit status $?"; exec cat'


class Terminal(Service):
    def __init__(self, folder, command, environment={}):
        super().__init__(folder)
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "socket"]
        self._command = ["env", *(f"{name}={value}" for name, value in environment.items()), *command]

    def start(self):
        self.spawn([*self._tmux, "-D"], {"LANG": "C.UTF-8"})
        probe = [*self._tmux, "-N", "set-option", "-g", "status", "off"]
        self.wait_for(lambda: subprocess.run(probe, capture_output=True).returncode == 0, "tmux to listen")
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", SCRIPT, "sh", *self._command)

    def tmux(self, *arguments):
        return run([*self._tmux, *arguments])

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def fact(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait_until(self, condition, what):
        """Returns the first screen that meets the condition."""
        try:
            return self.wait_for(lambda: condition(screen := self.screen()) and screen, what)
        except StackError as error:
            raise StackError(f"{error}\nThe screen:\n{self.screen()}") from None

    def expect(self, *patterns, without=()):
        """Returns the first screen that has all of the patterns, and none of `without`."""

        def matches(screen):
            found = [bool(re.search(pattern, screen, re.MULTILINE)) for pattern in (*patterns, *without)]
            return found == [True] * len(patterns) + [False] * len(without)

        return self.wait_until(matches, f"{patterns} without {without}")
