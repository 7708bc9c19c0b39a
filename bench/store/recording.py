"""Records real requests to WordPress, with as many samples as an hour at 99 Hz has for one busy core."""

import os
import shutil
from pathlib import Path

from ..stack import Collector, MariaDB, Site, Stack, StackError, start_wordpress

HOUR_SAMPLES = 99 * 3600
# A collector that has just started keeps the detail of this many requests, and then only of some.
REQUESTS_PER_START = 1500
CLIENTS = 2


def record_some(site: Site, collector: Collector) -> int:
    """Returns how many samples there are by now."""
    statuses = site.get_all(["/"] * REQUESTS_PER_START, CLIENTS)
    if set(statuses) != {200}:
        raise StackError(f"WordPress answered with {dict(statuses)}")
    collector.stop()
    collector.start()
    return int(collector.api.get("profile", from_="-1d", limit=1)["total"])


def record(path: Path) -> None:
    if os.geteuid() != 0:
        raise StackError("recording WordPress needs root: run `sudo make bench-store`")
    print(f"Recording WordPress into {path}, once. This takes about four minutes.", flush=True)
    with Stack() as stack:
        site = start_wordpress(stack, stack.start(MariaDB))
        site.get_all(["/"] * 10, CLIENTS)
        collector = stack.start(Collector, pids=[site.fpm.pid], flags=["--hz", "999"])
        while record_some(site, collector) < HOUR_SAMPLES:
            continue
        collector.stop()
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(collector.database, path.with_suffix(".part")).rename(path)
