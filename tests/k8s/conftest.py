import os

import pytest

from bench.stack.mariadb import MariaDB
from bench.stack.service import run
from cluster import DATABASE_FOLDER, HERE, KUBECONFIG, TOKEN, PodApi, deploy, kubectl, settle


@pytest.fixture(scope="session")
def api():
    if os.getppid() != 1 or os.environ.get("KUBECONFIG") != KUBECONFIG:
        pytest.exit("These tests change their cluster, so they run only in that of `make test-k8s`.")
    run("ctr -n k8s.io images tag localhost/shop:v1 localhost/shop:v2".split())
    kubectl("apply -k", HERE / "overlay")
    kubectl(f"-n phpapm create secret generic phpapm-token --from-literal=token={TOKEN}")
    for namespace in ("store", "press", "hidden"):
        kubectl(f"create namespace {namespace}")

    DATABASE_FOLDER.mkdir()
    database = MariaDB(DATABASE_FOLDER)
    database.start()
    tables = "".join(f"CREATE TABLE {name} (id INT);" for name in ("shop", "blog", "private", "unseen"))
    database.create_database("site", tables)
    database.sql("ALTER USER root@localhost IDENTIFIED VIA unix_socket OR mysql_native_password USING ''")
    collector = PodApi()

    deploy("store", "shop", "localhost/shop:v1", "8.2", replicas=2)
    deploy("press", "blog", "localhost/blog:2024.1", "8.4", annotations={"phpapm/routes": "/posts/{slug}"})
    deploy("store", "private", "localhost/shop:v1", "8.2", annotations={"phpapm/enabled": "false"})
    deploy("hidden", "unseen", "localhost/shop:v1", "8.2")
    for namespace, name in (("store", "shop"), ("press", "blog"), ("store", "private"), ("hidden", "unseen")):
        settle(namespace, f"deployment/{name}")
    yield collector
    database.stop()
