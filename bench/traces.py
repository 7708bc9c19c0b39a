"""Measures what deep traces cost a call-dense endpoint, beside the usual way of a uprobe on every call."""

import argparse
import contextlib
import json
import math
import os
import random
import signal
import socket
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .demo import seconds
from .stack import Api, Collector, MariaDB, Site, Stack, StackError, exit_on_signals, start_shop
from .stack.client import fetch
from .stack.fpm import PHP_FPM
from .stack.service import Service

REQUEST = b"GET /products/7/recommendations HTTP/1.0\r\nHost: shop\r\n\r\n"
WORKERS = 2
CLIENTS = 2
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
    rates: dict[int, float] = field(default_factory=dict)  # By round.
    latencies_s: list[float] = field(default_factory=list)
    traces: list[dict[str, Any]] = field(default_factory=list)


def send_until(port: int, end: float) -> list[float]:
    latencies = []
    while (began := time.monotonic()) < end:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(REQUEST)
            with connection.makefile("rb") as stream:
                answer = stream.read()
        if not answer.startswith(b"HTTP/1.1 200"):
            raise StackError(f"the shop answered {answer[:200]!r}")
        latencies.append(time.monotonic() - began)
    return latencies


def load(site: Site) -> tuple[float, list[float]]:
    """Requests a second, and their latencies."""
    end = time.monotonic() + TURN_S
    with ThreadPoolExecutor(CLIENTS) as clients:
        results = list(clients.map(send_until, [site.nginx.port] * CLIENTS, [end] * CLIENTS))
    return sum(len(own) / sum(own) for own in results), [latency for own in results for latency in own]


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


def run_rounds(variants: list[Variant], api: Api, duration_s: float) -> dict[str, list[tuple[float, float]]]:
    """Returns when each variant had its turns."""
    turns: dict[str, list[tuple[float, float]]] = {variant.name: [] for variant in variants}
    end = time.monotonic() + duration_s
    for variant in variants:
        load(variant.site)
    for number in range(sys.maxsize):
        for variant in random.sample(variants, len(variants)):
            if variant.triggers is None and number % BASELINE_EVERY_ROUNDS:
                continue
            set_triggers(api, variant.triggers or {})
            began = time.time()
            variant.rates[number], latencies = load(variant.site)
            variant.latencies_s += latencies
            turns[variant.name].append((began, time.time()))
        if time.monotonic() > end and number > 0:
            break
    return turns


def collect_traces(variant: Variant, api: Api, turns: list[tuple[float, float]]) -> None:
    for began, ended in turns:
        requests = api.rows("requests", from_=f"{began:.6f}", to=f"{ended:.6f}")
        variant.traces += [request["trace"] for request in requests if request["trace"]]


def describe(variant: Variant, untraced: Variant) -> str:
    # Each turn is compared with the untraced one of its own round.
    ratios = [math.log(rate / untraced.rates[number]) for number, rate in variant.rates.items()]
    ratio = math.exp(statistics.mean(ratios))
    margin = ratio * 2 * statistics.stdev(ratios) / math.sqrt(len(ratios)) if len(ratios) > 1 else math.nan
    p99_ms = statistics.quantiles(variant.latencies_s, n=100)[98] * 1e3
    events = sum((trace["hits"] or 0) + trace["samples"] for trace in variant.traces)
    per_request = f"{events / len(variant.latencies_s):.1f}" if variant.triggers is not None else "-"
    return (
        f"{variant.name:<26}{statistics.mean(variant.rates.values()):>8.1f}{ratio:>9.1%} ±{margin:<6.1%}"
        f"{p99_ms:>8.2f}{len(variant.latencies_s):>10}{len(variant.traces):>8}{per_request:>14}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-traces", description=__doc__)
    parser.add_argument("--duration", type=seconds, default=300, help="seconds; default: %(default)s")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs, which needs root: run `sudo make bench-traces`.")
    exit_on_signals()
    with contextlib.ExitStack() as cleanup:
        try:
            variants, api = make_variants(cleanup.enter_context(Stack()))
            turns = run_rounds(variants, api, arguments.duration)
            watched = [variant for variant in variants if variant.triggers is not None]
            api.wait_for_requests(sum(len(variant.latencies_s) for variant in watched), from_="-1d")
            for variant in watched:
                collect_traces(variant, api, turns[variant.name])
        except StackError as error:
            sys.exit(f"The benchmark failed: {error}")

        print(f"{'':<26}{'req/s':>8}{'of untraced':>17}{'p99 ms':>8}{'requests':>10}{'traced':>8}"
              f"{'hits/request':>14}")
        for variant in variants:
            print(describe(variant, variants[0]))
        print("± is twice the standard error. Hits include a timeline's samples.")
        print(f"Losses: {api.losses() or 'none'}")


if __name__ == "__main__":
    main()
