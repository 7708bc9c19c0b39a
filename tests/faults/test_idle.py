"""While PHP is idle the sampling clocks stop. Nothing is missed for that, or else the loss is shown."""

import os
import time

from faults import stopped

from bench.stack import Collector
from bench.stack.fpm import PHP_CLI
from bench.stack.service import run
from tests.e2e.conftest import Watched

SPIN = "/stacks/first.php?ms=300"


def test_a_request_and_a_script_after_an_idle_time_are_sampled(stack, serve):
    site = serve()
    watched = Watched(site, stack.start(Collector, pids=[os.getpid()]))

    watched.collector.wait_for_a_doze()
    request = watched.detail(watched.send(SPIN))

    assert len(request["samples"]) >= 15

    watched.collector.wait_for_a_doze()
    run([PHP_CLI, "-n", site.root / "stacks" / "first.php"])

    watched.collector.wait_for(lambda: watched.api.stacks(service="first.php"), "the script's samples")
    assert "late_samples" not in watched.api.losses()


def test_samples_that_a_stalled_collector_began_late_are_a_loss(watch):
    watched = watch()
    watched.collector.wait_for_a_doze()

    with stopped(watched.collector):
        sent = watched.send(SPIN)
        time.sleep(1)

    assert watched.detail(sent)["samples"] == []
    assert watched.api.losses() == {"late_samples": 1}
