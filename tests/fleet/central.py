"""Two nodes with real PHP, ClickHouse, and a central server."""

from dataclasses import dataclass

from bench.stack import Collector, Stack, free_port, start_site, wait_until
from bench.stack.clickhouse import ClickHouse
from bench.stack.viewer import Viewer
from tests.e2e.conftest import SITE, Watched

ORDERS = "GET /orders/{id}"


@dataclass
class Fleet:
    stack: Stack
    clickhouse: ClickHouse
    quick: Watched
    slow: Watched
    central: Viewer

    @property
    def api(self):
        return self.central.api

    def end(self):
        """In this order nobody waits: a node would for a ClickHouse that is gone, and that for its merges."""
        for node in (self.quick, self.slow):
            node.collector.stop()
        self.clickhouse.kill()

    def another_central(self, *flags):
        return start_central(self.stack, self.clickhouse.url, *flags)


def start_node(stack, clickhouse, name, *flags):
    """It keeps its port through a restart."""
    site = start_site(stack, stack.copy(SITE), pool={"pm.max_children": 2})
    shipping = ["--clickhouse", clickhouse.url, "--clickhouse-interval", "200ms", "--node", name]
    collector = stack.start(Collector, pids=[site.fpm.pid], flags=[*shipping, *flags], port=free_port())
    return Watched(site, collector)


def start_central(stack, url, *flags):
    return stack.start(Viewer, None, flags=["--clickhouse", url, *flags])


def wait_for_nodes(api, names):
    """Until they are known to run the service. Before the first has made the tables, there is a 503."""

    def are_listed():
        response = api.fetch("nodes", service="www")
        return response.status == 200 and [node["name"] for node in response.json()["nodes"]] == names

    wait_until(are_listed, f"the nodes {names}")


def start_fleet(stack):
    clickhouse = stack.start(ClickHouse)
    quick, slow = (start_node(stack, clickhouse, name) for name in ("quick", "slow"))
    fleet = Fleet(stack, clickhouse, quick, slow, start_central(stack, clickhouse.url))
    for node in (quick, slow):
        node.site.get("/first")
    wait_for_nodes(fleet.api, ["quick", "slow"])
    return fleet
