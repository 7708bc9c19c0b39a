"""Two collectors and one central server, while ClickHouse and a collector are killed."""

import threading
import time
from collections import Counter

import pytest
from otlp_fixtures import RESUME_TIMEOUT_S

from bench.stack import ClickHouse, wait_until
from bench.stack.viewer import Viewer

BURST = 20


@pytest.fixture
def steady():
    """steady(site) sends requests until the function that it returns is called, which says how many."""
    ending = threading.Event()
    statuses = []

    def send(site):
        while not ending.is_set():
            statuses.append(site.get("/steady").status)
            time.sleep(0.01)

    def start(site):
        thread = threading.Thread(target=send, args=[site])
        thread.start()

        def end():
            ending.set()
            thread.join()
            assert set(statuses) == {200}
            return len(statuses)

        return end

    yield start
    ending.set()


def counts_of(central):
    """Empty while the central server cannot answer."""
    response = central.api.fetch("endpoints")
    rows = response.json()["endpoints"] if response.status == 200 else []
    return Counter({row["name"]: row["count"] for row in rows})


def test_counts_are_exact_through_restarts_and_kills(stack, watch, steady):
    clickhouse = stack.start(ClickHouse)
    central = stack.start(Viewer, None, flags=["--clickhouse", clickhouse.url])
    flags = ["--clickhouse", clickhouse.url, "--clickhouse-interval", "100ms", "--node"]
    killed, busy = watch(*flags, "killed"), watch(*flags, "busy")
    end_steady = steady(busy.site)
    sent = Counter()

    def burst():
        """Returns once the node itself has stored it."""
        killed.site.get_all(["/burst"] * BURST)
        sent["GET /burst"] += BURST
        wait_until(lambda: killed.api.endpoint_counts()["GET /burst"] == sent["GET /burst"], "the burst")

    def wait_for_both():
        earlier = counts_of(central)["GET /steady"]

        def caught_up():
            counts = counts_of(central)
            assert counts["GET /burst"] <= sent["GET /burst"]
            return counts["GET /burst"] == sent["GET /burst"] and counts["GET /steady"] > earlier

        wait_until(caught_up, "both nodes to ship", RESUME_TIMEOUT_S)

    def kill_collector():
        killed.collector.process.kill()
        killed.collector.stop()
        killed.collector.start()

    burst()
    wait_for_both()

    clickhouse.stop()
    burst()
    assert central.api.fetch("endpoints").status == 503
    # It dies with data that it has stored and not shipped.
    kill_collector()
    clickhouse.start()
    wait_for_both()

    burst()
    kill_collector()
    clickhouse.kill()
    clickhouse.start()
    burst()
    wait_for_both()

    sent["GET /steady"] = end_steady()
    # A stop ships the rest, and after it nothing can come twice any more.
    wait_until(lambda: counts_of(central) == sent, f"the counts {sent}", RESUME_TIMEOUT_S)
    kept = [node.api.rows("requests", limit=10000) for node in (killed, busy)]
    for node in (killed, busy):
        node.collector.stop()
    assert counts_of(central) == sent
    listed = [row["id"] for row in central.api.rows("requests", limit=10000)]
    assert sorted(listed) == sorted(row["id"] for rows in kept for row in rows)
