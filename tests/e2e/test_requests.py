"""Requests are counted exactly, named well and timed truly."""

import math
import random
import time
import uuid

import pytest

EXPECTED = {
    "GET /orders/{id}": 400,
    "GET /users/{id}/avatar": 300,
    "GET /files/{id}": 200,
    "GET /about": 100,
}


def thousand_paths():
    chance = random.Random(1)
    paths = [f"/orders/{number}" for number in range(400)]
    paths += [f"/users/{uuid.UUID(int=chance.getrandbits(128))}/avatar" for _ in range(300)]
    paths += [f"/files/{chance.randbytes(20).hex()}" for _ in range(200)]
    paths += [f"/about?visit={number}" for number in range(100)]
    chance.shuffle(paths)
    return paths


def assert_thousand_are_counted(watched):
    assert watched.site.get_all(thousand_paths(), clients=8) == {200: 1000}

    watched.api.wait_for_requests(1000)
    assert watched.api.endpoint_counts() == EXPECTED
    assert watched.api.losses() == {}


def test_a_thousand_requests_count_as_a_thousand(watch, request_probes):
    watched = watch("--request-probes", request_probes)

    assert watched.api.wait_for_target("www")["request_probes"] == request_probes
    assert_thousand_are_counted(watched)


def test_breakpoints_count_workers_that_serve_one_request(watch):
    watched = watch("--request-probes", "breakpoint", pool={"pm.max_requests": 1})

    assert_thousand_are_counted(watched)
    assert watched.site.fpm.log.count("exited with code 0") > 900


def test_uprobes_count_such_workers_or_show_the_loss(watch):
    watched = watch("--request-probes", "uprobe", pool={"pm.max_requests": 1})

    assert watched.site.get_all(["/churn"] * 200, clients=8) == {200: 200}

    def all_are_accounted_for(_rows):
        return watched.api.endpoint_counts().total() + sum(watched.api.losses().values()) >= 200

    watched.api.wait_for_rows("endpoints", all_are_accounted_for)
    assert watched.api.endpoint_counts().total() <= 200
    assert watched.site.fpm.crashes() == []


def test_percentiles_are_within_3_percent_of_the_exact_ones(watch, request_probes):
    watched = watch("--request-probes", request_probes, pool={"pm.max_children": 8})
    chance = random.Random(2)
    sleeps_us = [round(chance.lognormvariate(8, 1)) for _ in range(1000)]

    watched.site.get_all((f"/wait?sleep_us={sleep_us}" for sleep_us in sleeps_us), clients=8)

    watched.api.wait_for_requests(1000)
    requests = watched.api.rows("requests")
    durations = sorted(request["response_us"] for request in requests)
    assert len(durations) == 1000
    [endpoint] = watched.api.rows("endpoints")
    for percent in (50, 95, 99):
        exact = durations[math.ceil(len(durations) * percent / 100) - 1]
        assert endpoint[f"p{percent}_us"] == pytest.approx(exact, rel=0.03)
    assert endpoint["max_us"] == durations[-1]
    assert endpoint["total_us"] == pytest.approx(sum(request["wall_us"] for request in requests), abs=1000)


def test_a_duration_lies_between_the_scripts_and_the_clients(watch, request_probes):
    watched = watch("--request-probes", request_probes)

    started = time.monotonic()
    watched.site.get("/wait?sleep_us=120000")
    [request] = watched.api.wait_for_rows("requests")
    elapsed_us = (time.monotonic() - started) * 1e6

    assert 120_000 <= request["response_us"] <= request["wall_us"] <= elapsed_us


def test_path_method_and_status_are_the_real_ones(watch, request_probes):
    watched = watch("--request-probes", request_probes)

    watched.site.get("/cart/17?page=2")
    watched.site.post("/cart/17/items?status=201")
    watched.site.get("/report?status=503")
    watched.site.get("/no/such/page?status=404")

    requests = watched.api.wait_for_rows("requests", lambda rows: len(rows) == 4)
    assert {(row["endpoint"], row["path"], row["status"], row["outcome"]) for row in requests} == {
        ("GET /cart/{id}", "/cart/17", 200, "ok"),
        ("POST /cart/{id}/items", "/cart/17/items", 201, "ok"),
        ("GET /report", "/report", 503, "error"),
        ("GET (not found)", "/no/such/page", 404, "ok"),
    }
    assert [row["name"] for row in watched.api.rows("endpoints") if row["errors"]] == ["GET /report"]


def test_counts_add_up_across_a_restart_of_the_collector(watch):
    watched = watch()
    watched.site.get_all(["/again"] * 30)

    watched.collector.stop()
    assert watched.collector.process.returncode == 0
    watched.collector.start()
    watched.site.get_all(["/again"] * 20)

    watched.api.wait_for_requests(50)
    assert watched.api.endpoint_counts() == {"GET /again": 50}
    assert len({request["id"] for request in watched.api.rows("requests")}) == 50
