"""While PHP is idle the sampling clocks stop. Nothing is missed for that, or else the loss is shown."""

import os
import time

import pytest

from bench.stack import Collector
from bench.stack.fpm import PHP_CLI
from bench.stack.processes import stopped
from bench.stack.service import run
from tests.e2e.conftest import Watched


def test_a_request_and_a_script_after_an_idle_time_are_sampled(stack, serve):
    site = serve()
    watched = Watched(site, stack.start(Collector, pids=[os.getpid()]))

    watched.collector.wait_for_a_doze()
    request = watched.detail(watched.send("/stacks/first.php?ms=1500"))

    assert len(request["samples"]) >= 75

    watched.collector.wait_for_a_doze()
    (site.root / "long.php").write_text("<?php require __DIR__ . '/spin.php'; spin(1500);")
    run([PHP_CLI, "-n", site.root / "long.php"])

    watched.collector.wait_for(lambda: watched.api.stacks(service="long.php"), "the script's samples")
    assert "late_samples" not in watched.api.losses()


def test_samples_that_a_stalled_collector_began_late_are_a_loss(watch):
    watched = watch()
    watched.collector.wait_for_a_doze()

    with stopped(watched.collector.pid):
        sent = watched.send("/stacks/first.php?ms=300")
        time.sleep(1)

    assert watched.detail(sent)["samples"] == []
    assert watched.api.losses() == {"late_samples": 1}


def test_a_doze_weighs_as_much_in_a_pools_mean_as_other_time(watch):
    watched = watch(pool={"pm.max_children": 1})
    watched.collector.wait_for_a_doze()
    time.sleep(24)

    watched.site.get("/traces/phases.php?sleep_ms=8000")

    [request] = watched.api.wait_for_rows("requests")
    uptime_s = watched.api.get("status")["collector"]["uptime_s"]
    [point] = watched.api.rows("pools", step="3650d")[0]["points"]
    assert point["busy"]["mean"] == pytest.approx(request["wall_us"] / 1e6 / uptime_s, rel=0.3)
