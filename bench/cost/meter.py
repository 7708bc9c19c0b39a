"""Reads the counters of a collector, its BPF programs and PHP's workers around a stretch of load."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from ..stack import Collector, StackError
from ..stack.processes import bpf_objects, context_switches, process_cpu_ns
from ..stack.service import run
from . import traps
from .account import Account, Program, Usage
from .probes import bpf_statistics, registers_in_use

STATUS_COUNTERS = ("ring_bytes", "reader_wakeups", "probes_us")

TRAPS_BY_TYPE = {"kprobe": "uprobe", "raw_tracepoint": "tracepoint"}
# The kernel does not say what a perf event's program is attached to.
TRAPS_BY_NAME = {
    "apm_sample": "clock",
    "apm_tick": "clock",
    "apm_alias": "clock",
    "apm_hit": "watchpoint",
    "apm_breakpoint": "breakpoint",
}


def _trap_of(name: str, program_type: str) -> str:
    if name.endswith("_at"):
        return "breakpoint"
    trap = TRAPS_BY_TYPE.get(program_type) or TRAPS_BY_NAME.get(name)
    if not trap:
        raise StackError(f"add the trap of the program {name} to {__file__}")
    return trap


def _threads_ns(pid: int) -> Counter[str]:
    main_ns = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return Counter({"Collector: reader": main_ns, "Collector: other threads": process_cpu_ns(pid) - main_ns})


@dataclass(frozen=True)
class _Reading:
    at_s: float
    workers_ns: int
    switches: int
    threads_ns: Counter[str]
    programs: dict[int, dict[str, str]]


class Meter:
    def __init__(self, collector: Collector, workers: Sequence[int]) -> None:
        self.collector = collector
        self._workers = workers
        self._helpers = collector.pids()[1:]

    def _read(self) -> _Reading:
        threads_ns = _threads_ns(self.collector.pid)
        threads_ns["HTTP process"] = sum(map(process_cpu_ns, self._helpers))
        return _Reading(
            time.monotonic(),
            sum(map(process_cpu_ns, self._workers)),
            sum(map(context_switches, self._workers)),
            threads_ns,
            bpf_objects(self.collector.pid)["prog"],
        )

    def _status(self) -> Counter[str]:
        status = self.collector.api.get("status")["collector"]
        return Counter({name: status[name] for name in STATUS_COUNTERS})

    def _programs(self, before: _Reading, after: _Reading) -> list[Program]:
        described = {program["id"]: program for program in json.loads(run(["bpftool", "-j", "prog", "show"]))}
        links = Counter(int(link["prog_id"]) for link in bpf_objects(self.collector.pid)["link"].values())
        programs = []
        for number, fields in after.programs.items():
            earlier = before.programs.get(number, {})
            runs, run_ns = (int(fields[key]) - int(earlier.get(key, 0)) for key in ("run_cnt", "run_time_ns"))
            if runs:
                name = described[number]["name"]
                trap = _trap_of(name, described[number]["type"])
                programs.append(Program(name, trap, runs, run_ns, links[number]))
        return programs

    def measure(self, work: Callable[[], int], stepped_share: float = 0) -> Account:
        """`work` returns how many requests it sent."""
        costs_ns = traps.costs_ns()
        status = self._status()
        with bpf_statistics():
            before = self._read()
            requests = work()
            after = self._read()
        threads_ns = after.threads_ns.copy()
        threads_ns.subtract(before.threads_ns)
        usage = Usage(
            seconds=after.at_s - before.at_s,
            requests=requests,
            workers_ns=after.workers_ns - before.workers_ns,
            threads_ns=threads_ns,
            status=self._status() - status,
            programs=self._programs(before, after),
            worker_switches=after.switches - before.switches,
            registers=registers_in_use(self._workers[0]),
            stepped_share=stepped_share,
        )
        return Account(usage, costs_ns)
