"""Measures the collector's CPU and memory while it watches WordPress's front page under load."""

import argparse
import os
import sys
import time

from .demo import seconds
from .stack import Collector, MariaDB, Site, Stack, StackError, exit_on_signals, start_wordpress
from .stack.processes import cpu_s, resident_bytes

CPU_SHARE_MAX = 0.02
RESIDENT_BYTES_MAX = 64_000_000

CLIENTS = 2
WARM_UP_S = 3


def load(site: Site, duration_s: float) -> int:
    """Returns how many requests it sent."""
    sent = 0
    end = time.monotonic() + duration_s
    while time.monotonic() < end:
        statuses = site.get_all(["/"] * 10 * CLIENTS, CLIENTS)
        if set(statuses) != {200}:
            raise StackError(f"WordPress answered with {dict(statuses)}")
        sent += statuses.total()
    return sent


def measure(site: Site, collector: Collector, duration_s: float) -> bool:
    """Prints the figures, and returns whether they are within their limits."""
    warm_up_requests = load(site, WARM_UP_S)
    workers = site.fpm.workers()
    ours = collector.pids()

    php_before_s = sum(map(cpu_s, workers))
    ours_before_s = sum(map(cpu_s, ours))
    requests = load(site, duration_s)
    php_s = sum(map(cpu_s, workers)) - php_before_s
    ours_s = sum(map(cpu_s, ours)) - ours_before_s
    resident = sum(map(resident_bytes, ours))

    # A collector that dropped its work would be cheap too.
    collector.api.wait_for_requests(warm_up_requests + requests)

    share = ours_s / php_s
    print(f"requests         {requests}, all counted; losses: {collector.api.losses() or 'none'}")
    print(f"PHP's CPU        {php_s / requests * 1e3:.1f} ms a request, the probes' time included")
    print(f"phpapm's CPU     {ours_s / requests * 1e3:.2f} ms a request, in {len(ours)} processes")
    print(f"share of PHP's   {share:.2%} (limit {CPU_SHARE_MAX:.0%})")
    print(f"resident memory  {resident / 1e6:.1f} MB (limit {RESIDENT_BYTES_MAX / 1e6:.0f} MB)")
    return share <= CPU_SHARE_MAX and resident <= RESIDENT_BYTES_MAX


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--duration", type=seconds, default=30, help="seconds; default: %(default)s")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("The benchmark loads BPF programs, which needs root: run `sudo make bench`.")
    exit_on_signals()
    try:
        with Stack() as stack:
            site = start_wordpress(stack, stack.start(MariaDB))
            within_limits = measure(site, stack.start(Collector, pids=[site.fpm.pid]), arguments.duration)
    except StackError as error:
        sys.exit(f"The benchmark failed: {error}")
    if not within_limits:
        sys.exit("phpapm costs more than it may.")


if __name__ == "__main__":
    main()
