"""What the parts share: the C program that writes a database, and a server that reads it."""

import json
from dataclasses import dataclass
from pathlib import Path

from ..stack import PHPAPM, Api, Service
from ..stack.collector import SERVING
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


class Server(Service):
    """`phpapm serve`."""

    api: Api

    def __init__(self, folder: Path, database: Path) -> None:
        super().__init__(folder)
        self._database = database

    def start(self) -> None:
        self.spawn([PHPAPM, "serve", "--db", self._database, "--listen", "127.0.0.1:0"])
        self.api = Api(int(self.wait_for(lambda: SERVING.search(self.log), "phpapm to serve")[1]))
