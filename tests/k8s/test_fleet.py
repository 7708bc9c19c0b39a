"""The running DaemonSet gets the fleet's overlay, by the commands of docs/kubernetes.md."""

import json
import os
import re
import shutil
import urllib.error

import pytest

from bench.stack.clickhouse import ClickHouse
from bench.stack.service import REPOSITORY, Service, run
from cluster import DIRECT, ClusterApi, counts, deploy, eventually, kubectl, pods, settle, visit

NODE_ADDRESS = "10.77.0.1"
PASSWORD = "only:for this cluster"


def commands_under(heading):
    manual = (REPOSITORY / "docs/kubernetes.md").read_text()
    return re.search(rf"^## {heading}\n.*?^```sh\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)[1]


def shell(commands):
    settings = [f"{name}={os.environ[name]}" for name in ("PATH", "KUBECONFIG", "KUBECACHEDIR")]
    return ["env", *settings, "sh", "-ec", commands]


def known_nodes(clickhouse):
    """The node makes the table, some time after its start."""
    if clickhouse.query("SELECT name FROM system.tables WHERE database = 'phpapm' AND name = 'nodes'"):
        return clickhouse.query("SELECT DISTINCT name, url FROM phpapm.nodes").split()
    return []


class Operator(Service):
    """A shell in a copy of the manifests, whose last command forwards the central UI's port."""

    def __init__(self, folder, commands):
        super().__init__(folder)
        self.commands = commands
        shutil.copytree(REPOSITORY / "deploy/k8s", folder / "deploy/k8s")

    def start(self):
        self.spawn(shell(self.commands))
        self.wait_for(lambda: "Forwarding from 127.0.0.1" in self.log, "the forwarded port")


@pytest.fixture(scope="module")
def clickhouse(api, tmp_path_factory):
    server = ClickHouse(tmp_path_factory.mktemp("clickhouse"), PASSWORD, host=NODE_ADDRESS)
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def central(api, clickhouse, tmp_path_factory):
    [version] = set(re.findall(r"image: phpapm:(\S+)", kubectl("kustomize", REPOSITORY / "deploy/k8s/fleet")))
    run(f"ctr -n k8s.io images tag localhost/phpapm:test registry.example.com/phpapm:{version}".split())
    commands = commands_under("All nodes in one UI")
    commands = commands.replace("http://clickhouse.example.com:8123", clickhouse.url)
    operator = Operator(tmp_path_factory.mktemp("operator"), commands.replace("PASSWORD", PASSWORD))

    kubectl("create namespace market")
    deploy("market", "shop", "localhost/shop:v1", "8.2")
    operator.start()
    api.follow()
    settle("market", "deployment/shop")
    eventually(lambda: known_nodes(clickhouse), "the node to ship")
    yield ClusterApi()
    operator.stop()


def test_the_central_ui_has_the_exact_counts(api, central):
    api.wait_for_pods(pods("market"), namespace="market")
    expected = {**counts(api), ("market/shop", "GET /carts/{id}"): 25}

    visit(*pods("market").values(), "/carts/7?queries=2", 25)

    central.wait_for_requests(sum(expected.values()))
    assert counts(central) == expected
    central.wait_for_rows("queries", lambda rows: sum(row["count"] for row in rows) >= 50, namespace="market")
    assert central.query_counts(namespace="market") == {"SELECT id FROM shop WHERE id = ?": 50}


def test_the_node_tells_its_name_and_where_it_answers(api, central, clickhouse):
    assert known_nodes(clickhouse) == ["node1", api.url]
    assert api.fetch("status").status == 200


def test_the_central_ui_asks_the_node_with_the_token(api, central):
    [pod] = pods("market")
    central.wait_for_rows("nodes", service="market/shop")

    answer = central.get("targets", service="market/shop", node="node1")

    assert [(target["pod"], target["node"]) for target in answer["targets"]] == [(pod, "node1")]
    assert (answer["answered"], answer["unanswered"]) == (["node1"], [])


def test_the_central_ui_wants_the_token_and_has_no_privilege(central):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        DIRECT.open(f"{central.url}/api/v1/endpoints", timeout=15)

    status = kubectl("-n phpapm exec deployment/phpapm-ui -- cat /proc/1/status")
    fields = dict(line.split(":\t", 1) for line in status.splitlines())
    assert fields["Name"] == "phpapm"
    assert set(fields["Uid"].split()) == {"65534"}
    assert int(fields["CapBnd"], 16) == 0


def test_the_policy_for_otlp_is_accepted(api):
    run(shell(commands_under("Sending OpenTelemetry traces")))

    policy = json.loads(kubectl("-n phpapm get networkpolicy phpapm-to-otlp -o json"))["spec"]
    daemons = json.loads(kubectl("-n phpapm get daemonset phpapm -o json"))["spec"]
    assert policy["podSelector"] == daemons["selector"]
    assert {"port": 4318, "protocol": "TCP"} in policy["egress"][0]["ports"]
