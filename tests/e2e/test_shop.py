"""The demo shop shows what it was built to show."""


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
