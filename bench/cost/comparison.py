"""phpapm beside no profiler and other profilers, in interleaved turns."""

import contextlib
import random
import signal
import statistics
from collections import defaultdict
from dataclasses import dataclass
from typing import Sequence

from ..estimates import percentile, ratio
from ..stack import MariaDB, Site, Stack, start_shop
from ..stack.processes import process_cpu_ns
from ..tables import print_heading, print_table
from ..turns import Turn, all_latencies, interleave
from . import wordpress
from .contenders import Contender, Extension, Phpapm, Phpspy
from .options import Options
from .pools import start_twin
from .targets import Result

SHOP_REQUESTS = [
    "GET /",
    "GET /api/stock/7",
    "GET /products/7",
    "GET /products/7/recommendations",
    "GET /orders/7",
    "POST /checkout/7",
]
# Just under the collector's period, so that each of its turns has one write to the database.
TURN_S = 0.9
HEADER = ["Profiler", "Requests a second", "Of none", "p50, ms", "p99, ms", "CPU a request, ms", "Of none"]


@dataclass(frozen=True)
class Sample:
    turn: Turn
    cpu_ns: float  # For one request, in the workers and the profiler's processes.


def start_contenders(stack: Stack, site: Site, options: Options) -> tuple[list[Contender], Phpapm]:
    phpapm = Phpapm(stack, site)
    contenders = [
        Contender("None", start_twin(stack, site)),
        Contender("None again, as a control", start_twin(stack, site)),
        phpapm,
        Extension("Excimer, 99 Hz", stack, site, "excimer"),
        Extension("tideways_xhprof", stack, site, "tideways_xhprof"),
    ]
    if options.phpspy:
        contenders.append(Phpspy(stack, site, options.phpspy))
    return contenders, phpapm


def describe(name: str, samples: dict[int, Sample], baseline: dict[int, Sample]) -> list[str]:
    latencies_s = all_latencies({number: sample.turn for number, sample in samples.items()})
    return [
        name,
        f"{statistics.mean(sample.turn.rate for sample in samples.values()):.1f}",
        ratio(samples, baseline, lambda sample: sample.turn.rate).as_percent(),
        *(f"{percentile(latencies_s, percent) * 1e3:.2f}" for percent in (50, 99)),
        f"{statistics.mean(sample.cpu_ns for sample in samples.values()) / 1e6:.3f}",
        ratio(samples, baseline, lambda sample: sample.cpu_ns).as_percent(),
    ]


class Race:
    """A profiler's processes are stopped outside its turns: their caches stay, and the others are spared."""

    def __init__(self, contenders: Sequence[Contender], phpapm: Phpapm, requests: Sequence[str]) -> None:
        self._contenders = contenders
        self._phpapm = phpapm
        self._requests = requests
        self._own_cpu_ns: dict[tuple[Contender, str], float] = {}
        self._host_wide_shares: dict[str, float] = {}
        self._samples: dict[tuple[Contender, str], dict[int, Sample]] = defaultdict(dict)

    def _prepare(self, request: str, steady_s: float) -> None:
        for contender in self._contenders:
            with contender.running():
                contender.warm_up(request, steady_s / (2 if contender.processes else 10))
                self._own_cpu_ns[contender, request] = contender.own_cpu_ns(request, steady_s)
        none = self._contenders[0]
        with self._phpapm.running():
            account = self._phpapm.watched.host_wide(
                none.workers, lambda: len(none.load(request, steady_s / 4).latencies_s)
            )
        self._host_wide_shares[request] = account.kernel_ns / (account.php_ns + account.kernel_ns)

    def _take_turn(self, contender: Contender, request: str) -> Sample:
        before_ns = sum(map(process_cpu_ns, contender.workers))
        turn = contender.load(request, TURN_S / len(self._requests))
        cpu_ns = (sum(map(process_cpu_ns, contender.workers)) - before_ns) / len(turn.latencies_s)
        if contender is not self._phpapm:
            cpu_ns *= 1 - self._host_wide_shares[request]
        return Sample(turn, cpu_ns + self._own_cpu_ns[contender, request])

    def run(self, duration_s: float, steady_s: float) -> None:
        with contextlib.ExitStack() as cleanup:
            for contender in self._contenders:
                cleanup.callback(contender.signal, signal.SIGCONT)
            for request in self._requests:
                self._prepare(request, steady_s)
            for number, contender in interleave(self._contenders, duration_s):
                with contender.running():
                    for request in random.sample(self._requests, len(self._requests)):
                        self._samples[contender, request][number] = self._take_turn(contender, request)
        for contender in self._contenders:
            contender.check()

    def print(self, application: str) -> None:
        for request in self._requests:
            baseline = self._samples[self._contenders[0], request]
            print_heading(f"{application}, {request}: {len(baseline)} rounds")
            rows = [describe(each.name, self._samples[each, request], baseline) for each in self._contenders]
            print_table(HEADER, rows)
            print(f"By direct accounting phpapm costs {self._phpapm.shares[request]:.2%} of PHP's CPU.")
            print(f"Its host-wide hooks, {self._host_wide_shares[request]:.2%}, are off the others' CPU.")


def on_wordpress(options: Options) -> list[Result]:
    with Stack() as stack:
        race = Race(*start_contenders(stack, wordpress.install(stack), options), [wordpress.FRONT_PAGE])
        race.run(options.duration_s * 3, steady_s=max(1, options.duration_s / 5))
    race.print("WordPress")
    return []


def on_shop(options: Options) -> list[Result]:
    with Stack() as stack:
        race = Race(*start_contenders(stack, start_shop(stack, stack.start(MariaDB)), options), SHOP_REQUESTS)
        race.run(options.duration_s * 3, steady_s=max(1, options.duration_s / 10))
    race.print("The shop")
    return []
