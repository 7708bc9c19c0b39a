"""The demo shop shows what it was built to show."""

import pytest

from bench.stack import FAULTS

TIMES = 6


def test_the_ranking_has_every_endpoint_and_only_checkout_fails(shop):
    endpoints = shop.api.rows("endpoints")

    assert {endpoint["name"] for endpoint in endpoints} == {
        "GET /",
        "GET /products/{id}",
        "GET /products/{id}/recommendations",
        "GET /orders/{id}",
        "GET /api/stock/{id}",
        "POST /checkout/{id}",
    }
    assert [endpoint["name"] for endpoint in endpoints if endpoint["errors"]] == ["POST /checkout/{id}"]


def test_an_order_looks_up_its_products_one_by_one(shop):
    orders = shop.api.endpoint_counts()["GET /orders/{id}"]

    queries = shop.api.query_counts(endpoint="GET /orders/{id}")

    assert queries["SELECT * FROM products WHERE id = ?"] == 12 * orders


def test_recommendations_spend_their_time_scoring(shop):
    stacks = shop.api.stacks(endpoint="GET /products/{id}/recommendations")

    assert any(r"App\Recommendation\Similarity::between" in stack for stack in stacks)
    assert not any(r"App\Controller\OrderController::show" in stack for stack in stacks)


def test_the_shop_shows_most_kinds_of_time_a_finding_and_failures(shop):
    assert shop.site.call("GET /invoices/{id}").status == 500
    shop.api.wait_for_requests(1, endpoint="GET /invoices/{id}")

    kinds = {kind for row in shop.api.rows("endpoints") for kind, us in row["time_us"].items() if us}
    assert kinds >= {"cpu", "db", "cache", "http", "sleep"}
    failures = {row["class"] for row in shop.api.rows("errors")}
    assert failures == {r"App\Payment\GatewayUnavailable", "memory_limit"}
    finders = {row["function"] for row in shop.api.rows("findings")}
    assert finders == {r"App\Model\OrderItem::product", r"App\Model\Product::rating"}


def measure(shop, fault):
    """Calls the fault's endpoint, and returns those requests and the usual time of the fault's kind."""
    api = shop.api
    earlier = {row["id"] for row in api.rows("requests", endpoint=fault.endpoint)}
    for _ in range(TIMES):
        assert shop.site.call(fault.endpoint).status == 200
    total = len(earlier) + TIMES
    rows = api.wait_for_rows("requests", lambda rows: len(rows) == total, endpoint=fault.endpoint)
    requests = [api.request(row["id"]) for row in rows if row["id"] not in earlier]
    return requests, sorted(request["time_us"][fault.kind] for request in requests)[TIMES // 2]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_shows_at_its_place_while_it_is_on(shop, name):
    with shop.site.fault(name) as fault:
        requests, with_us = measure(shop, fault)
    _, without_us = measure(shop, fault)

    assert with_us > 5 * without_us
    if fault.kind == "cpu":
        [(heaviest, _)] = shop.api.stacks(endpoint=fault.endpoint).most_common(1)
        assert heaviest[-1] == fault.function
    else:
        spans = [span for span in requests[0]["spans"] if span["kind"] == fault.kind]
        longest = max(spans, key=lambda span: span["duration_us"])
        places = [(frame["function"], frame["line"]) for frame in longest["stack"]]
        assert (fault.function, fault.line) in places
