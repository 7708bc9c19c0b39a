"""Runs the demo shop under steady traffic, with phpapm watching it."""

import argparse
import math
import os
import random
import sys
import time

from .stack import Collector, MariaDB, Site, Stack, StackError, exit_on_signals, start_shop
from .stack.service import port_is_free
from .stack.shop import visit

USUAL_PORT = 9974

# Few enough for phpapm to keep the detail of every request.
REQUESTS_PER_S = 15


def seconds(text: str) -> float:
    value = float(text.removesuffix("s"))
    if not value > 0:
        raise ValueError(text)
    return value


def send_traffic(shop: Site, collector: Collector, duration_s: float) -> None:
    chance = random.Random()
    end = time.monotonic() + duration_s
    while (started := time.monotonic()) < end:
        if collector.has_failed():
            raise StackError(f"phpapm ended. Its log:\n{collector.log}")
        visit(shop, chance)
        time.sleep(max(0, started + 1 / REQUESTS_PER_S - time.monotonic()))


def run_demo(duration_s: float) -> None:
    with Stack() as stack:
        print(f"Starting MariaDB, php-fpm, nginx and phpapm in {stack.root}", flush=True)
        shop = start_shop(stack, stack.start(MariaDB))
        port = USUAL_PORT if port_is_free(USUAL_PORT) else 0
        collector = stack.start(Collector, pids=[shop.fpm.pid], port=port)
        ending = "Ctrl-C ends it all." if math.isinf(duration_s) else f"It all ends in {duration_s:g} s."
        print(f"\n  phpapm:    {collector.api.url}/\n  The shop:  {shop.url}/\n\n{ending}", flush=True)
        send_traffic(shop, collector, duration_s)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("--duration", type=seconds, default=math.inf, help="seconds; default: until Ctrl-C")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("The demo loads BPF programs, which needs root: run `sudo make demo`.")
    exit_on_signals()
    try:
        run_demo(arguments.duration)
    except StackError as error:
        sys.exit(f"The demo failed: {error}")


if __name__ == "__main__":
    main()
