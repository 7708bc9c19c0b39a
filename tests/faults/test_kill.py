"""`kill -9` at 50 seeded moments: 40 in the lives of four databases, and 10 while one is being made."""

import os
import random
import signal
import string
import subprocess
import time

import pytest
from faults import integrity_of

from bench.stack import PHPAPM, Collector
from bench.stack.processes import run_queue_s, stolen_by_cpu_s
from bench.stack.service import TIMEOUT_S

LOST_S_MAX = 2
PAUSE_S = 0.02
# Between two requests. More is the machine's doing.
STALL_S = 0.15
# Making the database takes more writes than this.
SET_UP_WRITES = 30


class FedClock:
    """
    Stands still while the collector is denied a CPU: by the kernel, by a hypervisor, or because the whole
    machine stalls. Time that the collector spends asleep or working counts, so its own faults are never
    excused. Its disk is memory, which does not stall.
    """

    def __init__(self, collector):
        self._pid = collector.pid
        self._last = self._read()
        self._now_s = 0

    def _read(self):
        return time.monotonic(), run_queue_s(self._pid), *stolen_by_cpu_s()

    def now_s(self):
        reading = self._read()
        passed_s, queued_s, *stolen_s = (now - last for now, last in zip(reading, self._last))
        self._last = reading
        self._now_s += max(0, min(passed_s, STALL_S) - max(0, queued_s) - max(stolen_s))
        return self._now_s


def kill(collector):
    collector.process.kill()
    assert collector.process.wait() == -signal.SIGKILL, collector.log
    collector.stop()
    assert integrity_of(collector.database) == "ok"


def serve_and_kill(site, collector, path, life_s):
    """Returns how many requests have to be stored, and how many were made."""
    # A wait for the CPU is booked only when it ends, so keep each one short.
    os.setpriority(os.PRIO_PGRP, collector.pid, -20)
    clock = FedClock(collector)
    ends_s = []
    while not ends_s or ends_s[-1] - ends_s[0] <= life_s:
        time.sleep(PAUSE_S)
        assert site.get(path).status == 200
        ends_s.append(clock.now_s())
    kill(collector)
    return sum(end_s < ends_s[-1] - LOST_S_MAX for end_s in ends_s), len(ends_s)


@pytest.mark.parametrize("seed", range(4))
def test_ten_kills_each_lose_two_seconds_at_most(stack, serve, disk, seed):
    chance = random.Random(seed)
    site = serve()
    began = time.monotonic()
    collector = stack.start(Collector, pids=[site.fpm.pid], database=disk.database)
    start_up_s = time.monotonic() - began
    # One life in each half second up to 4 s, so that half of them outlast what may be lost.
    lives_s = chance.sample([(step + chance.random()) / 2 for step in range(8)], 8)
    expected = {}

    for number, life_s in enumerate(lives_s):
        path = f"/life-{string.ascii_lowercase[number]}"
        expected[f"GET {path}"] = serve_and_kill(site, collector, path, life_s)
        if number % 4 == 0:
            collector.launch()
            time.sleep(chance.uniform(0, start_up_s))
            kill(collector)
        collector.start()

    counts = collector.api.endpoint_counts(from_="-1d")
    assert sum(due > 0 for due, _ in expected.values()) >= 4
    for name, (due, made) in expected.items():
        assert due <= counts[name] <= made, name
    assert "damaged" not in collector.log


@pytest.mark.parametrize("write", sorted(random.Random(0).sample(range(1, SET_UP_WRITES), 10)))
def test_a_kill_while_the_database_is_being_made(stack, serve, write):
    site = serve()
    database = stack.folder("data") / "apm.db"
    killer = ["strace", "--output=/dev/null", f"--inject=pwrite64:signal=KILL:when={write}"]
    flags = ["--db", database, "--listen", "127.0.0.1:0", "--pid", str(site.fpm.pid)]

    killed = subprocess.run([*killer, PHPAPM, "run", *flags], capture_output=True, timeout=TIMEOUT_S)

    assert (killed.returncode, killed.stderr) == (-signal.SIGKILL, b"")
    assert database.exists()
    assert integrity_of(database) == "ok"
    collector = stack.start(Collector, pids=[site.fpm.pid], database=database)
    site.get("/")
    collector.api.wait_for_requests(1)
    assert "damaged" not in collector.log
