"""Usage: check_links.py FILE...

Fails if a relative link in a Markdown file leads to no file, or to no heading in it.
"""

import re
import sys
from pathlib import Path
from typing import Iterator

FENCED_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"`[^`]*`")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)]*)\)")


def prose_of(page: Path) -> str:
    return FENCED_CODE.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = HEADING.findall(prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def problems_of(page: Path) -> Iterator[str]:
    for link in RELATIVE_LINK.findall(INLINE_CODE.sub("", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"{page}: {link}: there is no such file"
        elif anchor and (target.suffix != ".md" or anchor not in anchors_of(target)):
            yield f"{page}: {link}: there is no such heading"


if __name__ == "__main__":
    problems = [problem for name in sys.argv[1:] for problem in problems_of(Path(name))]
    sys.exit("\n".join(problems) or None)
