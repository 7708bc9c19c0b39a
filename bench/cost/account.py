"""The arithmetic of direct accounting: from counters and trap costs to a share of PHP's CPU."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Mapping

from ..tables import print_table


@dataclass(frozen=True)
class Program:
    name: str
    trap: str  # "uprobe", "breakpoint", "watchpoint", "clock" or "tracepoint".
    runs: int
    run_ns: int
    links: int = 1


@dataclass(frozen=True)
class Usage:
    """What the counters say of one stretch of load."""

    seconds: float
    requests: int
    workers_ns: int
    threads_ns: Mapping[str, int]  # Of our processes.
    programs: list[Program]
    worker_switches: int = 0
    registers: int = 0  # Debug registers in use in a worker.
    stepped_share: float = 0  # Of the uprobes' hits.
    status: Counter[str] = field(default_factory=Counter)  # How much the API's counters grew.


@dataclass(frozen=True)
class Item:
    name: str
    kind: str  # A program's trap, "switch" or "process".
    hits: float = 0
    trap_ns: float = 0
    run_ns: float = 0

    @property
    def ns(self) -> float:
        return self.trap_ns + self.run_ns


def _program_items(program: Program, stepped_share: float, costs_ns: Mapping[str, float]) -> list[Item]:
    run_ns = max(0, program.run_ns - program.runs * costs_ns["statistics_booked"])
    if program.trap == "uprobe":
        # The kernel goes through all the links on a site to find the thread's own.
        crowd_ns = max(0, program.links - 1) * costs_ns["uprobe_link"]
        ways = [
            ("emulated uprobe", 1 - stepped_share, costs_ns["uprobe_emulated"] + crowd_ns),
            ("stepped uprobe", stepped_share, costs_ns["uprobe_stepped"] + crowd_ns),
        ]
    else:
        ways = [(program.trap, 1, costs_ns[program.trap])]
    return [
        Item(f"{program.name}: {way}", program.trap, hits, hits * trap_ns, run_ns * share)
        for way, share, trap_ns in ways
        if (hits := program.runs * share)
    ]


class Account:
    def __init__(self, usage: Usage, costs_ns: Mapping[str, float]) -> None:
        self.usage = usage
        self.items = [
            item
            for program in usage.programs
            for item in _program_items(program, usage.stepped_share, costs_ns)
        ]
        if usage.registers and usage.worker_switches:
            name = f"Workers' switches, with {usage.registers} debug registers"
            trap_ns = usage.worker_switches * costs_ns[f"switch_{usage.registers}"]
            self.items.append(Item(name, "switch", usage.worker_switches, trap_ns))
        self.kernel_ns = sum(item.ns for item in self.items)
        self.items += [Item(name, "process", run_ns=ns) for name, ns in usage.threads_ns.items() if ns]
        self.total_ns = sum(item.ns for item in self.items)
        self.statistics_ns = sum(program.runs for program in usage.programs) * costs_ns["statistics"]
        # Some hits land in other processes. Taking them off too errs against us.
        self.php_ns = usage.workers_ns - self.kernel_ns - self.statistics_ns

    @property
    def share(self) -> float:
        return self.total_ns / self.php_ns

    def each_ns(self, *kinds: str) -> float:
        """For one request: the items of these kinds, or all."""
        return sum(item.ns for item in self.items if not kinds or item.kind in kinds) / self.usage.requests

    @property
    def php_each_ns(self) -> float:
        return self.php_ns / self.usage.requests

    def rows(self, count: float, whole_ns: float) -> list[list[str]]:
        """Hits and times divided by `count`, dearest first."""
        total = Item(
            "Total",
            "",
            sum(item.hits for item in self.items),
            sum(item.trap_ns for item in self.items),
            sum(item.run_ns for item in self.items),
        )
        return [
            [
                item.name,
                f"{item.hits / count:.1f}" if item.hits else "",
                f"{item.trap_ns / count / 1e3:.1f}" if item.hits else "",
                f"{item.run_ns / count / 1e3:.1f}",
                f"{item.ns / whole_ns:.3%}",
            ]
            for item in [*sorted(self.items, key=lambda item: -item.ns), total]
        ]

    def print(self, title: str = "For one request") -> None:
        requests = self.usage.requests
        header = [title, "Hits", "Traps, µs", "Running, µs", "Of PHP's CPU"]
        print_table(header, self.rows(requests, self.php_ns))
        print(f"{requests} requests, each with {self.php_each_ns / 1e6:.3f} ms of PHP's own CPU.")
        print(f"BPF's statistics added {self.statistics_ns / requests / 1e3:.1f} µs each, left out above.")
