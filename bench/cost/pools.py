"""Pools that share an application but no probed file, and the collector that watches one."""

import os
import shutil
import warnings
from pathlib import Path
from typing import Callable, Mapping, Sequence

from ..stack import REPOSITORY, Collector, MariaDB, Site, Stack, StackError, start_site
from ..stack.fpm import PHP_FPM, Settings
from ..turns import CLIENTS, Turn, load
from .account import Account
from .meter import Meter
from .probes import stepped_share
from .targets import InvalidRun

SCRIPTS = Path(__file__).with_name("php")
EXTENSIONS = Path("/usr/lib/php/20220829")
LIBCURL = Path("/usr/lib/x86_64-linux-gnu/libcurl.so.4")
LINKED = REPOSITORY / os.environ.get("PHPAPM_CACHE", "build/cache") / "php-linked"

LARGE_POOL = 256

# Flags for every collector, as in `PHPAPM_HZ=49 make bench`.
SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if name.startswith("PHPAPM_") and name not in ("PHPAPM_BUILD", "PHPAPM_CACHE")
}


def start_scripts(stack: Stack) -> Site:
    """The scripts of bench/cost/php, with a database."""
    database = stack.start(MariaDB).create_database("bench")
    return start_site(stack, stack.copy(SCRIPTS), environment=database.environment)


def start_twin(
    stack: Stack,
    site: Site,
    workers: int = CLIENTS,
    extensions: Sequence[str] = (),
    ini: Settings = {},
    linked: Path | None = None,
) -> Site:
    """Another pool for the site's files. A probe in a library traps all who map it, so it gets copies."""
    files = stack.folder("libraries")
    shutil.copy(LIBCURL, files)
    if linked:
        program = Path(shutil.copy(linked / "sbin/php-fpm", files))
        shutil.copy(linked / "extensions/opcache.so", files)
    else:
        program = PHP_FPM
        shutil.copytree(EXTENSIONS, files, dirs_exist_ok=True)
    return start_site(
        stack,
        site.root,
        name=site.fpm.name,
        pool={"pm.max_children": workers},
        ini={"extension_dir": str(files), **ini},
        environment={**site.fpm.environment, "LD_LIBRARY_PATH": str(files)},
        extra_extensions=[*site.fpm.extra_extensions, *extensions],
        command=[program],
    )


class Watched:
    """A pool and its collector. It counts what it sends, since one that dropped work would be cheap too."""

    def __init__(self, stack: Stack, site: Site, environment: Mapping[str, str] = {}) -> None:
        self.site = site
        self.workers = site.fpm.workers()
        self.collector = stack.start(Collector, pids=[site.fpm.pid], environment={**SETTINGS, **environment})
        self.collector.api.wait_for_target(site.fpm.name, state="ok", workers=len(self.workers))
        self.meter = Meter(self.collector, self.workers)
        self.sent = 0
        self._stepped_shares: dict[str, float] = {}

    def load(self, request: str, duration_s: float, clients: int = CLIENTS) -> Turn:
        turn = load(self.site, request, duration_s, clients)
        self.sent += len(turn.latencies_s)
        return turn

    def keep_to(self, cpus: set[int]) -> None:
        for thread in os.listdir(f"/proc/{self.collector.pid}/task"):
            os.sched_setaffinity(int(thread), cpus)

    def stepped_share(self, visit_all: Callable[[], object]) -> float:
        return stepped_share(self.workers[0], visit_all)

    def warm_up(self, request: str, duration_s: float) -> None:
        """Workers take requests in turn, so each gets past its first, whose cost to PHP would flatter us."""

        def visit_all() -> None:
            goal = self.sent + len(self.workers)
            while self.sent < goal:
                self.load(request, 0.3)

        # The very first request fills the application's caches, with queries that others do not run.
        self.load(request, 0)
        self._stepped_shares[request] = self.stepped_share(visit_all)
        self.load(request, duration_s)

    def account(self, request: str, duration_s: float, clients: int = CLIENTS) -> Account:
        return self.meter.measure(
            lambda: len(self.load(request, duration_s, clients).latencies_s), self._stepped_shares[request]
        )

    def host_wide(self, workers: Sequence[int], work: Callable[[], int]) -> Account:
        """What the tracepoints and the clock cost a pool that is not watched."""
        account = Meter(self.collector, workers).measure(work)
        if account.each_ns("uprobe", "breakpoint"):
            raise StackError("a pool that is not watched ran into phpapm's probes")
        return account

    def check(self) -> None:
        api = self.collector.api
        api.wait_for_requests(self.sent, from_="-1d")
        counted = api.endpoint_counts(from_="-1d").total()
        if counted != self.sent:
            raise StackError(f"phpapm counted {counted} of {self.sent} requests; losses: {api.losses()}")
        if losses := api.losses():
            warnings.warn(f"phpapm had losses: {losses}", InvalidRun)
