"""A man page: the program's --help, between the NAME and the further sections of PROGRAM.man."""

from pathlib import Path

from .help_text import Command


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return "\n".join(r"\&" + line if line.startswith(".") else line for line in text.splitlines())


def paragraphs(command: Command) -> list[str]:
    lines = []
    for paragraph in command.paragraphs:
        is_laid_out = paragraph.startswith("  ") or "\n  " in paragraph
        lines += [".PP", ".nf", escape(paragraph), ".fi"] if is_laid_out else [".PP", escape(paragraph)]
    return lines


def flags(command: Command) -> list[str]:
    lines = []
    for flag in command.flags:
        value = rf" \fI{escape(flag.value)}\fR" if flag.value else ""
        lines += [".TP", rf"\fB{escape(flag.name)}\fR{value}", escape(flag.text)]
    return lines


def man_page(program: Command, version: str) -> str:
    written = Path(__file__).with_name(f"{program.name}.man").read_text()
    name, further = written.split("\n\n", 1)
    lines = [f'.TH {program.name.upper()} 1 "" "phpapm {version}" "User Commands"', ".ad l", ".nh", name]
    lines += [".SH SYNOPSIS", ".nf", escape(program.usage), ".fi"]
    lines += [".SH DESCRIPTION", *paragraphs(program), ".SH OPTIONS", *flags(program)]
    if program.commands:
        lines.append(".SH COMMANDS")
    for command in program.commands:
        arguments = command.usage.splitlines()[0].partition(command.name)[2]
        lines += [f".SS {escape(f'{program.name} {command.name}{arguments}')}"]
        lines += [*paragraphs(command), *flags(command)]
    return "\n".join([*lines, further])
