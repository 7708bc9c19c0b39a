"""Completion for bash and zsh."""

import re
import shlex
import textwrap

from .help_text import Command, Flag


def indent(lines: list[str]) -> list[str]:
    return textwrap.indent("\n".join(lines), "\t").splitlines()


def bash_words(words: list[str]) -> str:
    return f'COMPREPLY=($(compgen -W {shlex.quote(" ".join(words))} -- "$cur"))'


def bash_value(flag: Flag) -> str:
    if flag.takes_file or flag.takes_folder:
        return "_filedir -d" if flag.takes_folder else "_filedir"
    if flag.value == "PID":
        return 'COMPREPLY=($(compgen -W "$(command ps ax -o pid=)" -- "$cur"))'
    return bash_words(flag.choices) if flag.choices else ":"


def bash_command(command: Command) -> list[str]:
    lines = []
    if command.runs_a_command:
        lines += [
            "for ((at = 2; at < COMP_CWORD; at++)); do",
            "\t[[ ${COMP_WORDS[at]} == -- ]] && _command_offset $((at + 1)) && return",
            "done",
        ]
    words = [listed.name for listed in command.commands] + [flag.name for flag in command.flags]
    lines.append("case $prev in")
    lines += [f"{flag.name}) {bash_value(flag)} ;;" for flag in command.flags if flag.value]
    return [*lines, f"*) {bash_words(words)} ;;", "esac"]


def bash(program: Command) -> str:
    body = ["local cur prev words cword split at", "_init_completion -s || return"]
    for command in program.commands:
        body += [f"if ((cword > 1)) && [[ ${{words[1]}} == {command.name} ]]; then"]
        body += [*indent([*bash_command(command), "return"]), "fi"]
    body += bash_command(program)
    lines = [f"_{program.name}() {{", *indent(body), "}", f"complete -F _{program.name} {program.name}"]
    return "\n".join(lines) + "\n"


def zsh_value(flag: Flag) -> str:
    if flag.takes_file or flag.takes_folder:
        return "_files -/" if flag.takes_folder else "_files"
    if flag.value == "PID":
        return "_pids"
    return f"({' '.join(flag.choices)})" if flag.choices else " "


def zsh_escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_flag(flag: Flag) -> str:
    repeats = "*" if "(repeatable)" in flag.text else ""
    if not flag.value:
        return f"{repeats}{flag.name}[{zsh_escape(flag.text)}]"
    return f"{repeats}{flag.name}=[{zsh_escape(flag.text)}]:{zsh_escape(flag.value)}:{zsh_value(flag)}"


def zsh_command(command: Command) -> list[str]:
    rules = [zsh_flag(flag) for flag in command.flags]
    if command.commands:
        described = [f"{listed.name}\\:{shlex.quote(listed.summary)}" for listed in command.commands]
        rules.append(f"1:command:(({' '.join(described)}))")
    if command.runs_a_command:
        rules.append("*:::command:_normal")
    return ("_arguments -S \\\n\t" + " \\\n\t".join(map(shlex.quote, rules))).splitlines()


def zsh(program: Command) -> str:
    lines = [f"#compdef {program.name}"]
    for command in program.commands:
        lines += [f"if ((CURRENT > 2)) && [[ $words[2] == {command.name} ]]; then"]
        lines += [*indent(["shift words", "((CURRENT--))", *zsh_command(command), "return"]), "fi"]
    return "\n".join([*lines, *zsh_command(program)]) + "\n"
