"""Two shards of two replicas each, with the tables that phpapm makes for `?cluster=`."""

import signal
import time

import pytest

from bench.stack import ClickHouse, Service, free_port, wait_until
from bench.stack.service import port_is_free
from bench.stack.viewer import Viewer

# Each of its two dozen tables is made on four servers in turn.
SET_UP_TIMEOUT_S = 120
MEMBER = """
    <tcp_port>{port}</tcp_port>
    <interserver_http_host>127.0.0.1</interserver_http_host>
    <interserver_http_port>{interserver_port}</interserver_http_port>
    <zookeeper><node><host>127.0.0.1</host><port>{keeper_port}</port></node></zookeeper>
    <distributed_ddl><path>/clickhouse/ddl</path></distributed_ddl>
    <macros><shard>{shard}</shard><replica>{port}</replica></macros>
    <remote_servers><main>{shards}</main></remote_servers>
"""
SHARD = "<shard><internal_replication>true</internal_replication>{}</shard>"
REPLICA = "<replica><host>127.0.0.1</host><port>{}</port></replica>"


class ZooKeeper(Service):
    stop_signal = signal.SIGKILL

    def start(self):
        self.port = free_port()
        settings = {
            "dataDir": self.folder, "clientPort": self.port, "clientPortAddress": "127.0.0.1",
            "admin.enableServer": "false", "forceSync": "no",
        }
        (self.folder / "zoo.cfg").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self.spawn([
            "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", "/usr/share/java/zookeeper.jar",
            "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg",
        ])
        self.wait_for(lambda: not port_is_free(self.port), "ZooKeeper to listen")


class Member(ClickHouse):
    stop_signal = signal.SIGKILL


@pytest.fixture
def cluster(stack):
    """The first two are one shard."""
    keeper = stack.start(ZooKeeper)
    ports = [free_port() for _ in range(8)]
    shards = "".join(SHARD.format("".join(map(REPLICA.format, pair))) for pair in (ports[:2], ports[2:4]))
    return [
        stack.start(Member, more_config=MEMBER.format(
            port=ports[i], interserver_port=ports[4 + i], keeper_port=keeper.port, shard=i // 2, shards=shards
        ))
        for i in range(4)
    ]


def has_shipped(watched):
    (export,) = watched.api.get("status")["exports"]
    return export["last_success"] and not export["trouble"]


def test_counts_are_exact_across_shards_and_replicas(stack, watch, cluster):
    def join(server, name):
        url = f"{server.url}/?cluster=main"
        watched = watch("--clickhouse", url, "--clickhouse-interval", "200ms", "--node", name)
        wait_until(lambda: has_shipped(watched), f"{name} to ship", SET_UP_TIMEOUT_S)
        return watched

    def wait_for_counts(counts):
        def agree():
            found = {node: central.api.endpoint_counts(node=node).total() for node in counts}
            return found == counts and central.api.endpoint_counts().total() == sum(counts.values())

        wait_until(agree, f"the counts {counts}", SET_UP_TIMEOUT_S)

    first = join(cluster[0], "web-1")
    old_day = int(time.time()) // 86400 - 100
    cluster[0].query(
        f"INSERT INTO phpapm.names_local (day_s, id, text) VALUES ({old_day * 86400}, 1, 'too old')"
    )
    second = join(cluster[2], "web-2")
    central = stack.start(Viewer, None, flags=["--clickhouse", cluster[3].url])
    first.site.get_all(["/orders/1"] * 5)
    second.site.get_all(["/orders/2"] * 7)
    wait_for_counts({"web-1": 5, "web-2": 7})

    # With a replica gone, a node starts again and has to ask what the cluster has of it.
    for node in (first, second):
        node.collector.stop()
    for table in cluster[0].query("SHOW TABLES FROM phpapm LIKE '%local'").split():
        cluster[0].query(f"SYSTEM SYNC REPLICA phpapm.{table}", SET_UP_TIMEOUT_S)
    cluster[1].kill()
    first.collector.start()
    first.site.get_all(["/orders/3"] * 3)
    wait_for_counts({"web-1": 8, "web-2": 7})

    for route in ("queries", "profile", "timeseries", "findings", "errors", "pools", "services", "status"):
        assert central.api.fetch(route).status == 200, route
    wait_until(lambda: len(central.api.rows("requests")) == 15, "each request to be listed once")
    newest = central.api.rows("requests")[0]
    assert central.api.get(f"requests/{newest['id']}")["path"] == "/orders/3"
    old_names = "SELECT count() FROM phpapm.names_local WHERE text = 'too old'"
    wait_until(lambda: cluster[0].query(old_names) == "0", "the old day to be dropped")
    engines = cluster[2].query("SELECT DISTINCT engine FROM system.tables WHERE database = 'phpapm'")
    assert {"Distributed", "ReplicatedSummingMergeTree"} <= set(engines.split())
