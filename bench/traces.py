"""Measures what deep traces cost a call-dense endpoint, beside the usual way of a uprobe on every call."""

import argparse
import json
import os
import signal
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .demo import seconds
from .estimates import percentile, ratio
from .stack import Api, Collector, MariaDB, Site, Stack, StackError, exit_on_signals, start_shop
from .stack.client import fetch
from .stack.fpm import PHP_FPM
from .stack.service import Service
from .tables import print_table
from .turns import Turn, all_latencies, interleave, load

REQUEST = "GET /products/7/recommendations"
WORKERS = 2
TURN_S = 0.5
# The baselines are so slow that few turns tell them.
BASELINE_EVERY_ROUNDS = 8

PROBE = f"usdt:{PHP_FPM}:php"
EVERY_CALL = f"{PROBE}:function__entry {{ @calls[arg0] = count(); }}"
ONE_REQUEST_IN_TEN = f"""
    {PROBE}:request__startup {{ @requests = @requests + 1; }}
    {PROBE}:function__entry /@requests % 10 == 0/ {{ @calls[arg0] = count(); }}
"""


class Uprobes(Service):
    """bpftrace on one worker's DTrace probes."""

    stop_signal = signal.SIGINT

    def __init__(self, folder: Path, worker: int, program: str) -> None:
        super().__init__(folder)
        self._command = ["bpftrace", "-B", "none", "-p", str(worker), "-e"]
        self._command.append(program + ' interval:ms:200 /!@said/ { @said = 1; printf("attached\\n"); }')

    def start(self) -> None:
        self.spawn(self._command)
        self.wait_for(lambda: "attached" in self.log, "bpftrace to attach")


@dataclass
class Variant:
    name: str
    site: Site
    triggers: dict[str, int] | None  # None for a pool that phpapm does not watch
    turns: dict[int, Turn] = field(default_factory=dict)  # By round.
    traces: list[dict[str, Any]] = field(default_factory=list)


def set_triggers(api: Api, triggers: dict[str, int]) -> None:
    body = json.dumps({"timeline_every": 0, "calls_every": 0, **triggers}).encode()
    response = fetch(api.port, "/api/v1/tracing", "POST", body=body)
    if response.status != 200:
        raise StackError(response.text)


def make_variants(stack: Stack) -> tuple[list[Variant], Api]:
    mariadb = stack.start(MariaDB)
    pool: dict[str, str | int] = {"pm.max_children": WORKERS}
    site = start_shop(stack, mariadb, pool=pool)
    # Without the caps, so that N alone decides.
    flags = ["--trace-slow=no", "--max-traces-per-second", "100000", "--max-running-traces", "256"]
    api = stack.start(Collector, pids=[site.fpm.pid], flags=flags).api

    variants = [Variant("no tracing", site, {}), Variant("no tracing (control)", site, {})]
    for mode in ["timeline", "calls"]:
        variants += [Variant(f"{mode}, N = {n}", site, {f"{mode}_every": n}) for n in [1, 10, 100, 1000]]
    baselines = {"uprobe on every call": EVERY_CALL, "the same, 9 in 10 early": ONE_REQUEST_IN_TEN}
    for name, program in baselines.items():
        probed = start_shop(stack, mariadb, pool=pool, command=["env", "USE_ZEND_DTRACE=1", PHP_FPM])
        for worker in probed.fpm.workers():
            stack.start(Uprobes, worker, program)
        variants.append(Variant(name, probed, None))
    return variants, api


def run_rounds(variants: list[Variant], api: Api, duration_s: float) -> None:
    for variant in variants:
        load(variant.site, REQUEST, TURN_S)
    for number, variant in interleave(variants, duration_s):
        if variant.triggers is not None or number % BASELINE_EVERY_ROUNDS == 0:
            set_triggers(api, variant.triggers or {})
            variant.turns[number] = load(variant.site, REQUEST, TURN_S)


def collect_traces(variant: Variant, api: Api) -> None:
    for turn in variant.turns.values():
        requests = api.rows("requests", from_=f"{turn.began:.6f}", to=f"{turn.ended:.6f}")
        variant.traces += [request["trace"] for request in requests if request["trace"]]


def describe(variant: Variant, untraced: Variant) -> list[str]:
    latencies_s = all_latencies(variant.turns)
    events = sum((trace["hits"] or 0) + trace["samples"] for trace in variant.traces)
    return [
        variant.name,
        f"{statistics.mean(turn.rate for turn in variant.turns.values()):.1f}",
        ratio(variant.turns, untraced.turns, lambda turn: turn.rate).as_percent(),
        f"{percentile(latencies_s, 99) * 1e3:.2f}",
        f"{len(latencies_s)}",
        f"{len(variant.traces)}",
        f"{events / len(latencies_s):.1f}" if variant.triggers is not None else "-",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-traces", description=__doc__)
    parser.add_argument("--duration", type=seconds, default=300, help="seconds; default: %(default)s")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs, which needs root: run `sudo make bench-traces`.")
    exit_on_signals()
    try:
        with Stack() as stack:
            variants, api = make_variants(stack)
            run_rounds(variants, api, arguments.duration)
            watched = [variant for variant in variants if variant.triggers is not None]
            api.wait_for_requests(sum(len(all_latencies(variant.turns)) for variant in watched), from_="-1d")
            for variant in watched:
                collect_traces(variant, api)
            losses = api.losses()
    except StackError as error:
        sys.exit(f"The benchmark failed: {error}")

    print_table(
        ["Tracing", "Requests a second", "Of untraced", "p99, ms", "Requests", "Traced", "Hits a request"],
        [describe(variant, variants[0]) for variant in variants],
    )
    print("± is a 95% confidence interval. Hits include a timeline's samples.")
    print(f"Losses: {losses or 'none'}")


if __name__ == "__main__":
    main()
