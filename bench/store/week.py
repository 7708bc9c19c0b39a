"""How long each page's reads take over a week of 100 requests a second."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from ..cost.targets import Result
from ..stack import Stack, StackError
from ..stack.processes import peak_resident_bytes, process_cpu_ns
from ..stack.viewer import Viewer
from ..tables import print_heading, print_table
from .pages import HOUR_S, Call, load, pages_of
from .workbench import Workbench, write_database

PAGE_MS_MAX = 200
ENDPOINTS = 200
GROWTH = 10
REPEATS = 5

DAY_S = 24 * HOUR_S
# The worst moment: an hour and five minutes are not summed yet, and the last minute is not folded.
TIME_OF_DAY_S = 12 * HOUR_S + 5 * 60


@dataclass(frozen=True)
class Timing:
    wall_ms: float
    cpu_ms: float


def time_page(server: Viewer, calls: list[Call]) -> Timing:
    """The median load. Pages of the database come from the kernel's cache."""
    walls_ms = []
    cpu_before_ns = process_cpu_ns(server.pid)
    for _ in range(REPEATS):
        began = time.monotonic()
        load(server.api, calls)
        walls_ms.append((time.monotonic() - began) * 1e3)
    return Timing(statistics.median(walls_ms), (process_cpu_ns(server.pid) - cpu_before_ns) / REPEATS / 1e6)


def time_pages(server: Viewer, database: Path, end_s: int, written: int) -> dict[str, Timing]:
    counts = server.api.endpoint_counts(from_=1, limit=GROWTH * ENDPOINTS)
    if counts.total() != written:
        raise StackError(f"{written} requests were written, but {counts.total()} are stored")
    pages = pages_of(server.api, end_s - 7 * DAY_S, end_s)
    timings = {name: time_page(server, calls) for name, calls in pages.items()}
    print(
        f"{len(counts)} endpoints: {written:,} requests in {database.stat().st_size / 1e6:.0f} MB; "
        f"the server's memory peaked at {peak_resident_bytes(server.pid) / 1e6:.0f} MB",
        flush=True,
    )
    return timings


def time_weeks(recording: Path, sizes: list[int]) -> list[dict[str, Timing]]:
    """The weeks are written side by side, and then read one at a time."""
    end_s = (int(time.time()) // DAY_S - 1) * DAY_S + TIME_OF_DAY_S
    with Stack() as stack, ThreadPoolExecutor() as executor:
        folder = stack.folder("store")

        def write(endpoints: int) -> tuple[Path, int]:
            database = folder / f"{endpoints}.db"
            return database, write_database("week", database, recording, endpoints, end_s)["requests"]

        weeks = list(executor.map(write, sizes))
        return [time_pages(stack.start(Viewer, path), path, end_s, written) for path, written in weeks]


def measure(workbench: Workbench) -> list[Result]:
    recording = workbench.recording()
    print_heading("Pages over a week\n")
    few, many = time_weeks(recording, [ENDPOINTS, GROWTH * ENDPOINTS])
    growths = {name: many[name].wall_ms / few[name].wall_ms for name in few}
    print_table(
        ["Page", f"ms, {ENDPOINTS} endpoints", "The server's CPU", f"ms, {GROWTH * ENDPOINTS}", "Times"],
        [
            [name, *(f"{ms:.0f}" for ms in (*astuple(own), many[name].wall_ms)), f"{growths[name]:.1f}"]
            for name, own in few.items()
        ],
    )
    slowest_ms, slowest = max((timing.wall_ms, name) for name, timing in few.items())
    growth, steepest = max((growth, name) for name, growth in growths.items())
    return [
        Result(
            "The slowest page over a week",
            f"{slowest_ms:.0f} ms ({slowest})",
            f"at most {PAGE_MS_MAX} ms",
            slowest_ms <= PAGE_MS_MAX,
        ),
        Result(
            f"With {GROWTH} times the endpoints",
            f"{growth:.1f} times as long ({steepest})",
            f"at most {GROWTH}",
            growth <= GROWTH,
        ),
    ]
