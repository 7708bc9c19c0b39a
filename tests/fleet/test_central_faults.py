"""A central server while ClickHouse or a node is away, or refuses it."""

import signal

import pytest
from central import start_central, start_fleet, wait_for_nodes
from otlp_fixtures import certify
from test_shipping import TLS

from bench.stack import Collector, free_port, wait_until
from bench.stack.clickhouse import ClickHouse
from bench.stack.collector import PHPAPM
from bench.stack.processes import is_running, stopped
from bench.stack.service import run
from tests.e2e.documented import ask, rows
from tests.e2e.tracing import post


def kill(collector):
    pids = collector.pids()
    collector.process.send_signal(signal.SIGKILL)
    collector.process.wait()
    wait_until(lambda: not any(map(is_running, pids)), "its HTTP process to end")


def test_a_node_that_is_down_is_named_and_so_is_clickhouse(stack, walk):
    fleet = start_fleet(stack)

    with stopped(fleet.slow.collector.pids()[-1]):
        frozen = ask(fleet.api, "targets")
    waiting = post(fleet.api, "traces", node="slow").json()
    kill(fleet.slow.collector)

    assert [node["node"] for node in frozen["unanswered"]] == ["slow"]
    for answer in (ask(fleet.api, "live"), ask(fleet.api, "tracing"), post(fleet.api, "traces").json()):
        assert (answer["answered"], [node["node"] for node in answer["unanswered"]]) == (["quick"], ["slow"])
    trace = ask(fleet.api, f"traces/{waiting['id']}")
    assert (trace["state"], trace["unanswered"][0]["node"]) == ("waiting", "slow")
    refused = post(fleet.api, "traces", node="slow")
    assert (refused.status, refused.json()["error"][:10]) == (503, "node slow:")
    assert "No answer from slow (" in run([PHPAPM, "top", "--url", fleet.api.url, "--once"])
    walk("nodeDown", fleet.api, "slow")

    fleet.end()
    for route in ("endpoints", "live", "status", "nodes"):
        assert f"cannot reach ClickHouse at {fleet.clickhouse.url}" in ask(fleet.api, route, 503)["error"]
    walk("clickhouseAway", fleet.api)


@pytest.fixture
def secret(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(f"{text}\n")
        return tmp_path / name

    return write


def test_tls_credentials_and_the_nodes_token(stack, serve, tmp_path, secret):
    certificate, key = certify(tmp_path, "clickhouse")
    port = free_port()
    tls = TLS.format(port=port, certificate=certificate, key=key)
    clickhouse = stack.start(ClickHouse, password="right", more_config=tls)
    url = f"https://127.0.0.1:{port}"
    trust = ["--clickhouse-ca-file", certificate]
    right = ["--clickhouse-credentials-file", secret("right", "phpapm:right")]
    wrong = ["--clickhouse-credentials-file", secret("wrong", "phpapm:s3cret")]
    token = secret("token", "c0rrect-horse-battery-staple")
    shipping = ["--clickhouse", url, "--clickhouse-interval", "200ms", *trust, *right]
    node = stack.start(Collector, [serve().fpm.pid], [*shipping, "--node", "guarded", "--token-file", token])

    central = start_central(stack, url, *trust, *right, "--node-token-file", token)
    wait_for_nodes(central.api, ["guarded"])
    [tokenless] = ask(start_central(stack, url, *trust, *right).api, "targets")["unanswered"]
    refused = ask(start_central(stack, url, *trust, *wrong).api, "endpoints", 503)["error"]
    distrusted = ask(start_central(stack, url, *right).api, "endpoints", 503)["error"]
    targets = rows(central.api, "targets")
    node.stop()
    clickhouse.kill()

    assert [target["node"] for target in targets] == ["guarded"]
    assert "--node-token-file" in tokenless["error"]
    assert "--clickhouse-credentials-file" in refused
    assert "s3cret" not in refused
    assert "--clickhouse-ca-file" in distrusted


def test_a_node_that_only_ships_is_no_cause_for_alarm(stack, walk):
    fleet = start_fleet(stack)
    fleet.slow.collector.stop()
    # Its last heartbeat, as from a node that listens on a loopback which is not ClickHouse's.
    fleet.clickhouse.query(
        "INSERT INTO phpapm.nodes (source, beat, name, name_id) SELECT source, max(beat) + 1, any(name),"
        " any(name_id) FROM phpapm.nodes WHERE name = 'slow' GROUP BY source"
    )

    [node] = ask(fleet.api, "live")["unanswered"]

    assert (node["node"], node["only_ships"]) == ("slow", True)
    walk("nodeOnlyShips", fleet.api, "slow")
