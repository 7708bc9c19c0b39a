"""Pools are found when they start, and followed through their lives."""

import shutil

import pytest

from bench.stack import wait_until
from bench.stack.fpm import PHP_FPM

ONE_WORKER = {"pm.max_children": 1}


def assert_is_watched(site, api, path):
    """Waits until the only worker's requests are counted, and then wants every one of them."""

    def one_is_counted(_rows):
        site.get(f"{path}/first")
        return api.endpoint_counts(service=site.fpm.name)[f"GET {path}/first"]

    api.wait_for_rows("endpoints", one_is_counted)
    assert site.get_all([path] * 50) == {200: 50}
    api.wait_for_requests(50, service=site.fpm.name, endpoint=f"GET {path}")
    assert api.endpoint_counts(service=site.fpm.name)[f"GET {path}"] == 50


def test_a_running_pool_is_described(watch):
    watched = watch(name="store", pool={"pm.max_children": 3})

    [target] = watched.api.rows("targets")

    assert target["php_version"].startswith("8.2.")
    assert target["php_version"] == watched.site.get("/").headers["X-Powered-By"].removeprefix("PHP/")
    assert target["pid"] == watched.site.fpm.pid
    assert (target["service"], target["workers"], target["state"]) == ("store", 3, "ok")
    assert "fpm" in target["sapi"]


def test_a_pool_outside_the_scope_is_left_alone(watch, serve, database, request_probes):
    outsider = serve(name="outsider", environment=database.environment)
    watched = watch("--request-probes", request_probes)

    assert outsider.get("/queries/lookup.php?client=mysqli-text&times=5").status == 200
    assert outsider.get("/stacks/first.php").status == 200
    watched.site.get("/inside")

    watched.api.wait_for_requests(1)
    assert [target["service"] for target in watched.api.rows("targets")] == ["www"]
    assert watched.api.endpoint_counts() == {"GET /inside": 1}
    assert watched.api.query_counts() == {}
    assert not any("in_first" in stack for stack in watched.api.stacks())


@pytest.mark.parametrize("daemonize", [False, True], ids=["foreground", "daemon"])
def test_a_pool_that_starts_later_is_found_and_forgotten(watch_later, serve, request_probes, daemonize):
    api = watch_later("--request-probes", request_probes).api
    assert api.rows("targets") == []

    site = serve(pool=ONE_WORKER, daemonize=daemonize)

    api.wait_for_target("www", state="ok")
    assert_is_watched(site, api, "/later")
    site.fpm.stop()
    api.wait_for_rows("targets", lambda rows: not rows)


@pytest.mark.parametrize("daemonize", [False, True], ids=["foreground", "daemon"])
def test_collecting_goes_on_after_a_reload(watch, request_probes, daemonize):
    watched = watch("--request-probes", request_probes, pool=ONE_WORKER, daemonize=daemonize)

    for path in ("/once", "/twice"):
        watched.site.fpm.reload()
        assert_is_watched(watched.site, watched.api, path)

    [target] = watched.api.rows("targets")
    assert (target["pid"], target["state"]) == (watched.site.fpm.pid, "ok")


def test_breakpoints_count_an_ondemand_worker_from_its_first_request(watch):
    pool = {"pm": "ondemand", "pm.process_idle_timeout": "1s"}
    watched = watch("--request-probes", "breakpoint", pool=pool)

    for _ in range(2):
        wait_until(lambda: not watched.site.fpm.workers(), "the pool to have no worker")
        assert watched.site.get_all(["/wake?sleep_us=5000"] * 40, clients=4) == {200: 40}

    watched.api.wait_for_requests(80)
    assert watched.api.endpoint_counts(service="www") == {"GET /wake": 80}
    assert watched.api.losses() == {}


def test_uprobes_follow_an_ondemand_worker(watch):
    watched = watch("--request-probes", "uprobe", pool={"pm": "ondemand", **ONE_WORKER})
    assert watched.site.fpm.workers() == []

    assert_is_watched(watched.site, watched.api, "/wake")


@pytest.mark.parametrize("collector_first", [True, False], ids=["while-watched", "before-the-collector"])
def test_old_and_new_pools_work_after_the_binary_is_replaced(
    stack, serve, watch_later, request_probes, collector_first
):
    binary = stack.folder("bin") / "php-fpm"
    shutil.copy(PHP_FPM, binary)
    old = serve(name="old", pool=ONE_WORKER, command=[binary])
    if collector_first:
        collector = watch_later("--request-probes", request_probes)

    binary.unlink()
    shutil.copy(PHP_FPM, binary)
    new = serve(name="new", pool=ONE_WORKER, command=[binary])
    if not collector_first:
        collector = watch_later("--request-probes", request_probes)

    assert_is_watched(old, collector.api, "/replaced")
    assert_is_watched(new, collector.api, "/replaced")
