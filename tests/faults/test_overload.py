"""Past its budget of CPU the collector sheds detail, counts every request, says so, and recovers."""

import shutil

import pytest
from faults import top_once

from bench.stack.fpm import EXTENSIONS, PHP_CLI
from bench.stack.service import run
from tests.e2e.overload import SMALL_BUDGET, has_uprobes, overload, steps_logged, wait_for_recovery

QUERIES = "/queries/lookup.php?client=mysqli-prepared&times=300"
FIDGET = "/waits/fidget.php"
ORDER = ["-automatic traces", "-the callers of queries and waits", "-queries and waits", "-CPU samples"]
SHED = ["traces", "stacks", "spans", "samples"]


@pytest.fixture
def php(stack, database):
    """Settings with a mysqlnd.so of its own, which the collectors of other tests do not probe."""
    folder = stack.folder("extensions")
    packaged = run([PHP_CLI, "-n", "-r", "echo PHP_EXTENSION_DIR;"])
    for name in (*EXTENSIONS, "opcache"):
        shutil.copy(f"{packaged}/{name}.so", folder)
    return {"ini": {"extension_dir": str(folder)}, "environment": database.environment}


def test_detail_goes_in_order_and_requests_are_still_counted(watch, php, walk):
    watched = watch("--cost-budget", "0.0001%", "--trace-every", "1", **php)
    api, worker = watched.api, watched.site.fpm.workers()[0]

    count = overload(watched.collector, lambda: watched.site.get(QUERIES), until=ORDER[-1])
    watched.collector.wait_for(lambda: not has_uprobes(worker, "mysqlnd.so"), "the probes to go")
    request = watched.detail(watched.send(QUERIES))
    spinning = watched.detail(watched.send("/stacks/first.php?ms=100"))
    failed = watched.detail(watched.send("/failures/fail.php?case=uncaught"))

    assert steps_logged(watched.collector) == ORDER
    api.wait_for_requests(count + 3)
    assert api.endpoint_counts() == {
        "GET /queries/lookup.php": count + 1, "GET /stacks/first.php": 1, "GET /failures/fail.php": 1,
    }
    assert [frame["function"] for frame in failed["error"]["stack"][:2]] == ["reserve", "by_uncaught"]
    assert (request["spans"], request["partial"], request["trace"]) == ([], True, None)
    assert request["time_us"]["db"] == 0
    assert abs(sum(request["time_us"].values()) - request["wall_us"]) <= 1
    assert (spinning["samples"], spinning["partial"]) == ([], True)
    assert api.get("endpoints")["lossy"]
    assert api.get("status")["collector"]["shed"] == SHED
    watched.collector.wait_for(lambda: api.losses().keys() >= {f"shed_{step}" for step in SHED}, "losses")
    assert "over its budget of CPU" in top_once(api)
    walk("notice", api, "it does without traces, stacks, spans, samples")


def test_detail_comes_back_once_the_load_is_gone(watch, php):
    watched = watch(*SMALL_BUDGET, **php)
    worker = watched.site.fpm.workers()[0]
    count = overload(watched.collector, lambda: watched.site.get(FIDGET), until="-queries and waits")

    wait_for_recovery(watched.collector)

    assert has_uprobes(worker, "mysqlnd.so")
    request = watched.detail(watched.send("/queries/lookup.php?client=mysqli-prepared&times=7"))
    queries = [span for span in request["spans"] if span["name"].startswith("SELECT name")]
    assert [span["stack"][1]["function"] for span in queries] == ["with_mysqli_prepared"] * 7
    assert not request["partial"]
    assert watched.api.endpoint_counts() == {f"GET {FIDGET}": count, "GET /queries/lookup.php": 1}
    status = watched.api.get("status")["collector"]
    assert status["shed"] == []
    assert 0 < status["probes_us"] < status["uptime_s"] * 2e6
