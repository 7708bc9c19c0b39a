"""Fixtures that start the real servers and the real collector."""

import os
import random
import signal
import subprocess
from dataclasses import dataclass

import pytest

from bench.stack import REPOSITORY, Api, Collector, MariaDB, Site, Stack, start_shop, start_site
from bench.stack.shop import visit

SITE = REPOSITORY / "tests" / "e2e" / "site"
PASSWORD = "password-marker"
SHOP_REQUESTS = 300


def pytest_configure():
    # Being killed should stop the servers, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def cannot_run(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(f"NOT TESTED: {reason}")


@pytest.fixture(scope="session", autouse=True)
def bpf_can_be_loaded():
    """Asks bpftool, not phpapm: a fault of ours must not turn into a skip."""
    if os.geteuid() != 0:
        cannot_run("the end-to-end tests load BPF programs, which needs root: run `sudo make test`")
    features = subprocess.run(["/usr/sbin/bpftool", "feature", "probe"], capture_output=True, text=True)
    if "program_type kprobe is available" not in features.stdout:
        cannot_run("this kernel or container does not let root load BPF programs")


@pytest.fixture
def stack():
    """The owner of one test's servers. Their logs are shown if the test fails."""
    with Stack() as stack:
        yield stack
        for service in stack.services:
            print(f"--- {service.folder.name}\n{service.log[-3000:]}")


@pytest.fixture(scope="module")
def module_stack():
    with Stack() as stack:
        yield stack


@pytest.fixture(scope="session")
def mariadb():
    with Stack() as stack:
        yield stack.start(MariaDB, tls=True, general_log=True)


@pytest.fixture(params=["uprobe", "breakpoint"])
def request_probes(request):
    """Runs a test once with each source of traps at a request's edges."""
    return request.param


@dataclass
class Watched:
    """A site, and the collector that watches it."""

    site: Site
    collector: Collector

    @property
    def api(self) -> Api:
        return self.collector.api


@pytest.fixture(scope="module")
def shop(module_stack, mariadb):
    """The demo shop, once SHOP_REQUESTS requests of its usual mix are visible in the API."""
    site = start_shop(module_stack, mariadb)
    collector = module_stack.start(Collector, pids=[site.fpm.pid])
    chance = random.Random(1)
    for _ in range(SHOP_REQUESTS):
        visit(site, chance)
    collector.api.wait_for_requests(SHOP_REQUESTS)
    return Watched(site, collector)


@pytest.fixture
def serve(stack):
    """serve(**fpm_settings) starts a site with the scripts of tests/e2e/site."""

    def start(**fpm_settings):
        return start_site(stack, stack.copy(SITE), **fpm_settings)

    return start


@pytest.fixture
def watch(stack, serve):
    """watch(*collector_flags, **fpm_settings) starts such a site, then a collector on it."""

    def start(*flags, **fpm_settings):
        site = serve(**fpm_settings)
        return Watched(site, stack.start(Collector, pids=[site.fpm.pid], flags=flags))

    return start


@pytest.fixture
def watch_later(stack):
    """watch_later(*collector_flags) starts a collector on whatever the test goes on to start."""

    def start(*flags):
        return stack.start(Collector, pids=[os.getpid()], flags=flags)

    return start


@pytest.fixture
def database(mariadb):
    """The database of tests/e2e/site, with an empty general log."""
    database = mariadb.create_database("fruit", (SITE / "schema.sql").read_text(), PASSWORD)
    mariadb.clear_general_log()
    return database
