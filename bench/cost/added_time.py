"""The time that phpapm adds to an empty script, and to one query."""

import contextlib
import itertools
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from ..estimates import Estimate, difference
from ..stack import Site, Stack, StackError
from ..stack.fastcgi import flood
from ..tables import print_heading, print_table
from ..turns import interleave
from .account import Account
from .options import Options
from .pools import LARGE_POOL, LINKED, Watched, start_scripts, start_twin
from .targets import Result

QUERIES = 50
REQUESTS_CPU = max(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Script:
    file: str
    uri: bytes
    batch: int  # Requests in one turn: a few milliseconds' worth.

    def time_ns(self, site: Site) -> float:
        """For one request. Each waits for the one before it, so that the worker sleeps in between."""
        began_ns = time.monotonic_ns()
        for _ in range(self.batch):
            flood(site, [self.uri], self.file)
        return (time.monotonic_ns() - began_ns) / self.batch


EMPTY = Script("empty.php", b"/empty", 40)
CONNECTING = Script("queries.php", b"/connecting?count=0", 4)
QUERYING = Script("queries.php", b"/querying?count=%d" % QUERIES, 4)
SCRIPTS = (EMPTY, CONNECTING, QUERYING)

Times = dict[Script, float]


def empty_ns(times: Times) -> float:
    return times[EMPTY]


def query_ns(times: Times) -> float:
    return (times[QUERYING] - times[CONNECTING]) / QUERIES


@contextlib.contextmanager
def on_one_cpu() -> Iterator[None]:
    """With client and servers on one CPU, every hook is in a request's time, and no idle CPU's wake-up."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {REQUESTS_CPU})
    # Otherwise it would depend on PHP's speed who preempts whom, and so whether the database sleeps.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        os.sched_setaffinity(0, allowed)


class Trial:
    def __init__(self, stack: Stack, workers: int, linked: Path | None) -> None:
        with on_one_cpu():
            origin = start_scripts(stack)
            sites = [start_twin(stack, origin, workers, linked=linked) for _ in range(3)]
        self.none, self.control = sites[:2]
        self.watched = Watched(stack, sites[2])
        self.watched.keep_to(os.sched_getaffinity(0) - {REQUESTS_CPU} or {REQUESTS_CPU})
        self._times: dict[Site, dict[int, Times]] = {site: {} for site in sites}
        self._host_wide: Times = {}
        self._queries = 0

    def _send(self, site: Site, script: Script) -> float:
        if site is self.watched.site:
            self.watched.sent += script.batch
            self._queries += script.batch * QUERIES * (script is QUERYING)
        return script.time_ns(site)

    def _repeat(self, site: Site, script: Script, requests: int) -> int:
        batches = math.ceil(requests / script.batch)
        for _ in range(batches):
            self._send(site, script)
        return batches * script.batch

    def account(self, script: Script) -> Account:
        site = self.watched.site
        stepped = self.watched.stepped_share(lambda: self._repeat(site, script, len(self.watched.workers)))
        return self.watched.meter.measure(lambda: self._repeat(site, script, 200 * script.batch), stepped)

    def run(self, duration_s: float) -> None:
        for site, script in itertools.product(self._times, (QUERYING, EMPTY)):
            self._repeat(site, script, len(self.watched.workers))
        none_workers = self.none.fpm.workers()
        for script in SCRIPTS:
            account = self.watched.host_wide(
                none_workers, lambda: self._repeat(self.none, script, 20 * script.batch)
            )
            self._host_wide[script] = account.each_ns("tracepoint", "clock")

        for number, site in interleave(list(self._times), duration_s):
            times = {script: self._send(site, script) for script in SCRIPTS}
            if site is not self.watched.site:
                times = {script: ns - self._host_wide[script] for script, ns in times.items()}
            self._times[site][number] = times

    def check(self) -> None:
        self.watched.check()
        counts = self.watched.collector.api.query_counts(from_="-1d")
        counted = sum(count for text, count in counts.items() if "DUAL" in text)
        if counted != self._queries:
            raise StackError(f"phpapm counted {counted} of {self._queries} queries")

    def added(self, site: Site) -> list[Estimate]:
        """To an empty script, and to a query."""
        return [difference(self._times[site], self._times[self.none], each) for each in (empty_ns, query_ns)]


def measure(duration_s: float, workers: int, linked: Path | None = None) -> list[Estimate]:
    with Stack() as stack:
        trial = Trial(stack, workers, linked)
        with on_one_cpu():
            trial.run(duration_s)
            accounts = [trial.account(script) for script in (EMPTY, QUERYING) if workers == 1]
        trial.check()

    added = trial.added(trial.watched.site)
    rows = {"None again, as a control": trial.added(trial.control), "phpapm": added}
    print_table(
        ["Added time", "Empty script", "One query"],
        [[name, *(each.as_us() for each in estimates)] for name, estimates in rows.items()],
    )
    for title, account in zip(["An empty script", f"A connection and {QUERIES} queries"], accounts):
        account.print(title)
    return added


def in_one_worker(options: Options) -> list[Result]:
    print_heading("Added time")
    empty, query = measure(options.duration_s / 2, workers=1)
    return [
        Result("Added time on an empty script", empty.as_us(), "at most 20 µs", empty.value <= 20e3),
        Result("Added time on one query", query.as_us(), "at most 10 µs", query.value <= 10e3),
    ]


def in_large_pool(options: Options) -> list[Result]:
    print_heading(f"Added time with {LARGE_POOL} workers")
    measure(options.duration_s / 4, LARGE_POOL)
    return []


def with_linked_mysqlnd(options: Options) -> list[Result]:
    print_heading(f"Added time with {LARGE_POOL} workers and linked-in mysqlnd")
    measure(options.duration_s / 4, LARGE_POOL, LINKED)
    return []
