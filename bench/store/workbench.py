"""What the parts share: the recording, and the C program that writes a database."""

import json
from dataclasses import dataclass
from pathlib import Path

from ..stack import PHPAPM
from ..stack.service import run
from .recording import record


@dataclass(frozen=True)
class Workbench:
    recording_path: Path

    def recording(self) -> Path:
        if not self.recording_path.exists():
            record(self.recording_path)
        return self.recording_path


def write_database(part: str, database: Path, *arguments: object) -> dict[str, int]:
    """Returns the figures that the part printed."""
    output = run([PHPAPM.with_name("bench_store"), part, database, *map(str, arguments)])
    figures: dict[str, int] = json.loads(output)
    return figures
