"""What a program says of itself in --help, which is the one source of its man page and its completion."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

FLAG = re.compile(r"  (?:-\w, )?(--[\w-]+)(?: (\S+))?(?: +(.*))?")
BARE_FLAGS = re.compile(r"  --[\w-]+(, --[\w-]+)+")
COMMAND = re.compile(r"  ([a-z]+) +(\S.*)")
CHOICES = re.compile(r"([a-z]+(?:, [a-z]+)*),? or ([a-z]+)")


@dataclass
class Flag:
    name: str
    value: str | None
    text: str

    @property
    def choices(self) -> list[str]:
        """The values, if its text starts by listing them: "auto, uprobe or breakpoint"."""
        listed = CHOICES.match(self.text)
        return [*listed[1].split(", "), listed[2]] if listed else []

    @property
    def takes_file(self) -> bool:
        return self.value in ("PATH", "FILE")

    @property
    def takes_folder(self) -> bool:
        return self.value == "DIR"


@dataclass
class Command:
    name: str
    summary: str = ""
    usage: str = ""
    paragraphs: list[str] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    commands: list["Command"] = field(default_factory=list)

    @property
    def runs_a_command(self) -> bool:
        return "-- COMMAND" in self.usage


def read_list(command: Command, block: str) -> None:
    """An indented block lists flags or commands. Other lines fail, so that none is silently left out."""
    for line in block.splitlines():
        if BARE_FLAGS.fullmatch(line):
            command.flags += [Flag(name, None, "") for name in line.strip().split(", ")]
        elif flag := FLAG.fullmatch(line):
            command.flags.append(Flag(flag[1], flag[2], flag[3] or ""))
        elif line.startswith("   ") and command.flags:
            command.flags[-1].text += " " + line.strip()
        elif listed := COMMAND.fullmatch(line):
            command.commands.append(Command(listed[1], listed[2]))
        else:
            raise ValueError(f"the help of {command.name} has a line that is no flag: {line!r}")


def read_help(command: Command, words: list[str]) -> None:
    text = subprocess.check_output([*words, "--help"], text=True)
    for block in text.rstrip().split("\n\n"):
        if block.startswith("Usage: "):
            command.usage = block.removeprefix("Usage: ")
        elif block.startswith("  --") or (block.startswith("  ") and " COMMAND " in command.usage):
            read_list(command, block)
        else:
            command.paragraphs.append(block)
    for listed in command.commands:
        read_help(listed, [*words, listed.name])

    named = {flag.name for flag in command.flags}
    for name, meaning in (("--help", "Print the help"), ("--version", "Print the version")):
        if name not in named and (name == "--help" or name in text):
            command.flags.append(Flag(name, None, ""))
        for flag in command.flags:
            if flag.name == name and not flag.text:
                flag.text = meaning


def describe(program: Path) -> Command:
    command = Command(program.name)
    read_help(command, [str(program)])
    return command
