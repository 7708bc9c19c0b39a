"""How long the overview takes over a day of 100 nodes in ClickHouse, and what one node adds there."""

import time

from ..cost.targets import Result
from ..stack import ClickHouse, Stack, StackError, wait_until
from ..stack.processes import process_cpu_ns
from ..stack.viewer import Viewer
from ..tables import print_heading, print_table
from .pages import overview
from .week import DAY_S, time_page
from .workbench import Workbench, write_database

NODES = 100
OVERVIEW_MS_MAX = 1000
# Off the borders of the longer periods, so that a read needs rows of every length.
TIME_OF_DAY_S = 14 * 3600 + 34 * 60 + 15
SIZE_MINUTES = 20
MERGE_TIMEOUT_S = 1800


def wait_for_merges(server: ClickHouse) -> None:
    """A day that was written in minutes leaves the engine more to merge than it ever has in use."""
    idle = []

    def has_rested() -> bool:
        idle.append(server.query("SELECT count() FROM system.merges") == "0")
        time.sleep(1)
        return len(idle) > 15 and all(idle[-15:])

    wait_until(has_rested, "ClickHouse to end its merges", MERGE_TIMEOUT_S)


def check_count(central: Viewer, written: int) -> None:
    stored = central.api.endpoint_counts(from_=1).total()
    if stored != written:
        raise StackError(f"{written} requests were written, but {stored} are stored")


def measure_pages(workbench: Workbench) -> list[Result]:
    recording = workbench.recording()
    print_heading(f"The overview of {NODES} nodes and 24 hours\n")
    end_s = (int(time.time()) // DAY_S - 1) * DAY_S + TIME_OF_DAY_S
    with Stack() as stack:
        server = stack.start(ClickHouse)
        figures = write_database("fleet", stack.folder("nodes") / "db", recording, server.url, NODES, end_s)
        central = stack.start(Viewer, None, flags=["--clickhouse", server.url])
        wait_for_merges(server)
        check_count(central, figures["requests"])
        pages = {
            "All nodes": overview(end_s - DAY_S, end_s),
            "One service": overview(end_s - DAY_S, end_s, service="service-0"),
            "One node": overview(end_s - DAY_S, end_s, node="node-000"),
        }
        timings = {name: time_page(central, calls) for name, calls in pages.items()}
        print(f"{figures['requests']:,} requests, on ClickHouse {server.query('SELECT version()')}")
    print_table(["Overview of", "ms"], [[name, f"{timing.wall_ms:.0f}"] for name, timing in timings.items()])
    wall_ms = timings["All nodes"].wall_ms
    return [
        Result(
            f"The overview of {NODES} nodes and 24 hours", f"{wall_ms:.0f} ms",
            f"at most {OVERVIEW_MS_MAX} ms", wall_ms <= OVERVIEW_MS_MAX,
        )
    ]


def measure_size(workbench: Workbench) -> list[Result]:
    recording = workbench.recording()
    print_heading(f"One node's {SIZE_MINUTES} minutes in ClickHouse\n")
    seconds = SIZE_MINUTES * 60
    with Stack() as stack:
        server = stack.start(ClickHouse)
        figures = write_database("node", stack.folder("node") / "db", recording, server.url, SIZE_MINUTES)
        wait_for_merges(server)
        server_cpu_ns = process_cpu_ns(server.pid)
        check_count(stack.start(Viewer, None, flags=["--clickhouse", server.url]), figures["requests"])
        inserts = int(server.query("SELECT value FROM system.events WHERE event = 'InsertQuery'"))
        for table in server.query("SHOW TABLES FROM phpapm").split():
            server.query(f"OPTIMIZE TABLE phpapm.{table} FINAL", MERGE_TIMEOUT_S)
        sizes = server.query(
            "SELECT table, sum(bytes_on_disk) AS size FROM system.parts WHERE database = 'phpapm' AND active"
            " GROUP BY table ORDER BY size DESC"
        )
    rows = [(table, int(size)) for table, size in map(str.split, sizes.splitlines())]
    rows.append(("All", sum(size for _, size in rows)))
    requests, kept = figures["requests"], figures["kept"]
    print_table(
        ["Table", "Bytes a request", "Bytes a kept request"],
        [[table, f"{size / requests:.1f}", f"{size / kept:.0f}"] for table, size in rows],
    )
    print(
        f"{requests:,} requests, {kept:,} kept; {inserts / seconds:.1f} inserts a second. "
        f"Of one core, shipping took {figures['cpu_ns'] / seconds / 1e7:.1f}%, and ClickHouse "
        f"{server_cpu_ns / seconds / 1e7:.1f}%"
    )
    return []
