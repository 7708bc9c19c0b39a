"""The cluster of bed/cluster.sh, and the workloads that run in it."""

import json
import os
import shutil
import time
import urllib.parse
import urllib.request
from pathlib import Path

from bench.stack.api import Api
from bench.stack.client import Response
from bench.stack.service import run, wait_until

HERE = Path(__file__).parent
DATABASE_FOLDER = Path("/var/lib/database")
KUBECONFIG = "/var/lib/cluster/super-admin.conf"
TOKEN = "only-for-this-cluster"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def kubectl(words, *more, stdin=""):
    command = [shutil.which("kubectl"), "--kubeconfig", KUBECONFIG, "--cache-dir", "/run/kubectl"]
    return run([*command, *words.split(), *more], stdin)


def pods(namespace, selector=""):
    listed = json.loads(kubectl(f"-n {namespace} get pods -o json --selector={selector}"))["items"]
    return {pod["metadata"]["name"]: pod["status"].get("podIP") for pod in listed}


def settle(namespace, workload):
    kubectl(f"-n {namespace} rollout status {workload} --timeout 25s")


def eventually(condition, what):
    return wait_until(lambda: condition() or time.sleep(0.1), what)


def deploy(namespace, name, image, php, replicas=1, annotations=None):
    """An unprivileged php-fpm that knows nothing of phpapm, with nginx beside it."""
    common = {
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("site", "database", "tmp")],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    fpm = f"php-fpm{php} -n -F -y /site/fpm.conf -d extension=mysqlnd -d extension=mysqli".split()
    nginx = "nginx -e stderr -c /site/nginx.conf".split()
    spec = {
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [
            {"name": "fpm", "image": image, "command": fpm, "env": [{"name": "TABLE", "value": name}],
             "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1}, **common},
            {"name": "web", "image": "localhost/shop:v1", "command": nginx, **common},
        ],
        "volumes": [
            {"name": "site", "hostPath": {"path": str(HERE / "site")}},
            {"name": "database", "hostPath": {"path": str(DATABASE_FOLDER)}},
            {"name": "tmp", "emptyDir": {}},
        ],
    }
    kubectl("apply -f -", stdin=json.dumps({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}, "annotations": annotations}, "spec": spec},
        },
    }))


def visit(address, path, times):
    for _ in range(times):
        with DIRECT.open(f"http://{address}:8080{path}", timeout=10) as response:
            assert response.read().startswith(b"8.")


def pid_of(command):
    """/proc here shows the cluster's processes alone."""
    return int(run(["pgrep", "--full", f"^{command}"]))


def holdings():
    """How many probes the collector holds, and which files under /usr."""
    pid = pid_of("phpapm run")
    links = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        try:
            links.append(os.readlink(descriptor))
        except FileNotFoundError:
            continue
    probes = sum("perf_event" in link or "bpf_link" in link for link in links)
    return probes, [link for link in links if link.startswith("/usr/")]


def counts(api, **parameters):
    return {(row["service"], row["name"]): row["count"] for row in api.rows("endpoints", **parameters)}


class ClusterApi(Api):
    """An API that wants the cluster's token."""

    def __init__(self):
        super().__init__(9974)

    def fetch(self, route, **parameters):
        url = f"{self.url}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
        with DIRECT.open(request, timeout=15) as response:
            return Response(response.status, response.headers, response.read())

    def wait_for_pods(self, names, **parameters):
        def are_watched(rows):
            return {row["pod"] for row in rows} == set(names) and all(row["workers"] == 2 for row in rows)

        return self.wait_for_rows("targets", are_watched, **parameters)


class PodApi(ClusterApi):
    """The API of the collector's pod, as it is now."""

    def __init__(self):
        super().__init__()
        self.follow()
        self.holdings_without_php = holdings()

    def follow(self):
        settle("phpapm", "daemonset/phpapm")
        [address] = pods("phpapm", "app.kubernetes.io/name=phpapm").values()
        self.url = f"http://{address}:{self.port}"
