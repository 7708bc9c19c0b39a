"""Runs phpapm under worker churn and ever-new URLs, SQL and functions, and fails unless its size is flat."""

import argparse
import os
import random
import re
import statistics
import string
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from .demo import seconds
from .stack import REPOSITORY, Collector, MariaDB, Site, Stack, StackError, exit_on_signals, fetch, start_site
from .stack.fpm import PHP_CLI
from .stack.processes import bpf_objects, resident_bytes
from .tables import print_table

DATABASE_BYTES = 8 << 20
REQUESTS_PER_WORKER = 20
LINES = 30
VISIBLE_S = 2
# A third of the run is for the caps to fill, and the other two are compared.
DURATION_S_MIN = 60
ROUTES = ["endpoints", "queries", "requests", "errors", "findings", "profile", "timeseries", "live", "status"]


class Reading(NamedTuple):
    collector_kib: int
    server_kib: int
    bpf_maps_kib: int
    descriptors: int
    threads: int
    disk_kib: int


# Caches and the WAL fill and are emptied, and workers come and go, so two medians differ by this much.
SLACK = Reading(collector_kib=768, server_kib=512, bpf_maps_kib=256, descriptors=8, threads=2, disk_kib=768)


def count_entries(collector: Collector, folder: str) -> int:
    return sum(len(os.listdir(f"/proc/{pid}/{folder}")) for pid in collector.pids())


def take_reading(collector: Collector) -> Reading:
    maps = bpf_objects(collector.pid)["map"].values()
    return Reading(
        collector_kib=resident_bytes(collector.pid) >> 10,
        server_kib=resident_bytes(collector.pids()[1]) >> 10,
        bpf_maps_kib=sum(int(fields["memlock"]) for fields in maps) >> 10,
        descriptors=count_entries(collector, "fd"),
        threads=count_entries(collector, "task"),
        disk_kib=sum(path.stat().st_size for path in collector.folder.glob("apm.db*")) >> 10,
    )


def peak_of(readings: list[Reading]) -> Reading:
    return Reading(*(max(column) for column in zip(*readings)))


def median_of(readings: list[Reading]) -> Reading:
    return Reading(*(statistics.median_low(column) for column in zip(*readings)))


class Churn:
    def __init__(self, site: Site, environment: dict[str, str]) -> None:
        self.requests = 0
        self._site = site
        self._environment = environment
        self._chance = random.Random(1)

    def _word(self) -> str:
        return "".join(self._chance.choices(string.ascii_lowercase, k=12))

    def request(self) -> None:
        response = self._site.get(f"/{self._word()}/{self._word()}?word={self._word()}")
        if response.status not in (200, 500):
            raise StackError(f"the site answered {response.status}")
        self.requests += 1

    def run_script(self) -> None:
        command: list[str | Path] = [PHP_CLI, "-c", self._site.fpm.folder / "php.ini"]
        command += [self._site.root / "index.php", self._word()]
        environment = {"PHP_INI_SCAN_DIR": "", **self._environment}
        subprocess.run(command, env=environment, capture_output=True)


def each_second(churn: Churn, collector: Collector, rate: int, duration_s: float) -> Iterator[float]:
    """Does a second's work, as far as the machine keeps up, and yields the time so far."""
    began = time.monotonic()
    for second in range(sys.maxsize):
        if time.monotonic() - began >= duration_s:
            return
        end = time.monotonic() + 1
        for left in reversed(range(rate)):
            churn.request()
            if time.monotonic() > end:
                break
            time.sleep(max(0.0, end - left / rate - time.monotonic()))
        churn.run_script()
        collector.check_alive()
        collector.api.fetch(ROUTES[second % len(ROUTES)])
        yield time.monotonic() - began


def counted_by(collector: Collector) -> int:
    """From /metrics, since the size cap takes counts out of the database."""
    page = fetch(collector.api.port, "/metrics").text
    return sum(map(int, re.findall(r'^phpapm_requests_total\{service="www".* (\d+)$', page, re.MULTILINE)))


def print_row(cells: list[object]) -> None:
    print("".join(f"{cell:>15}" for cell in cells), flush=True)


def watch(churn: Churn, collector: Collector, rate: int, duration_s: float) -> dict[int, Reading]:
    """Returns the readings by the number of requests so far. Each line has the peaks since the one before."""
    readings = {}
    unprinted = []
    lines = 0
    print_row(["seconds", "requests", *Reading._fields])
    for elapsed_s in each_second(churn, collector, rate, duration_s):
        readings[churn.requests] = take_reading(collector)
        unprinted.append(readings[churn.requests])
        if elapsed_s >= (lines + 1) * duration_s / LINES:
            print_row([round(elapsed_s), churn.requests, *peak_of(unprinted)])
            unprinted.clear()
            lines += 1
    return readings


def judge(readings: dict[int, Reading]) -> list[str]:
    """Returns what is not flat. Thirds are of the requests, so that a slowing machine hides nothing."""
    thirds: list[list[Reading]] = [[], [], []]
    for requests, reading in readings.items():
        thirds[(requests - 1) * 3 // max(readings)].append(reading)
    figures = list(zip(Reading._fields, median_of(thirds[1]), median_of(thirds[2]), SLACK))
    rows = [list(map(str, row)) for row in figures]
    print_table(["Median", "Second third", "Last third", "May grow by"], rows)

    faults = [f"{name} grows" for name, earlier, later, slack in figures if later > earlier + slack]
    if peak_of(list(readings.values())).disk_kib > DATABASE_BYTES >> 10:
        faults.append("the disk is over its cap")
    return faults


def soak(duration_s: float, rate: int, flags: list[str]) -> list[str]:
    with Stack() as stack:
        environment = stack.start(MariaDB).create_database("soak").environment
        root = stack.copy(REPOSITORY / "bench" / "churn")
        pool = {"pm.max_requests": REQUESTS_PER_WORKER}
        churn = Churn(start_site(stack, root, pool=pool, environment=environment), environment)
        flags = ["--max-db-size", str(DATABASE_BYTES), "--trace-every", "50", *flags]
        collector = stack.start(Collector, pids=[os.getpid()], flags=flags)
        readings = watch(churn, collector, rate, duration_s)

        time.sleep(VISIBLE_S)
        print(f"\nCounted {counted_by(collector)} of {churn.requests} requests.")
        print(f"Losses: {collector.api.losses() or 'none'}\nIts log:\n{collector.log}", end="")
        if "HTTP process has ended" in collector.log:
            raise StackError("the HTTP process has died")
        return judge(readings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--duration", type=seconds, default=600, help="seconds; default: 600")
    parser.add_argument("--rate", type=int, default=200, help="requests a second; default: 200")
    parser.add_argument("flags", nargs="*", help="for phpapm run, after --")
    arguments = parser.parse_args()
    if arguments.duration < DURATION_S_MIN or arguments.rate < 1:
        parser.error(f"it needs {DURATION_S_MIN} seconds and 1 request a second at least")
    if os.geteuid() != 0:
        sys.exit("The soak loads BPF programs, which needs root: run `sudo make soak`.")
    exit_on_signals()
    try:
        faults = soak(arguments.duration, arguments.rate, arguments.flags)
    except StackError as error:
        faults = [str(error)]
    if faults:
        sys.exit(f"The soak failed: {'; '.join(faults)}")
    print("All flat.")


if __name__ == "__main__":
    main()
