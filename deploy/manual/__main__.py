"""Writes the man pages and the completion of built programs into a folder that is laid out as share/."""

import argparse
from pathlib import Path

from .completion import bash, zsh
from .help_text import describe
from .man_page import man_page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m deploy.manual", description=__doc__)
    parser.add_argument("version")
    parser.add_argument("folder", type=Path)
    parser.add_argument("programs", type=Path, nargs="+")
    arguments = parser.parse_args()

    for program in map(describe, arguments.programs):
        files = {f"man/man1/{program.name}.1": man_page(program, arguments.version)}
        # Where there are no flags, the shell's own completion of file names does better.
        if program.commands or any(flag.value for flag in program.flags):
            files[f"bash-completion/completions/{program.name}"] = bash(program)
            files[f"zsh/site-functions/_{program.name}"] = zsh(program)
        for name, text in files.items():
            path = arguments.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


main()
