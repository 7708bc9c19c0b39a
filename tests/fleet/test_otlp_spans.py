"""What a receiver gets of real requests, as OpenTelemetry's own decoder reads it."""

import base64
import socket
from datetime import datetime

import pytest
from otlp_fixtures import wait_for_export
from otlp_receiver import otlp_codec

from bench.stack import fetch

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT_ID = "00f067aa0ba902b7"
INTERNAL, SERVER, CLIENT = 1, 2, 3
ERROR = {"code": 2}
LOOKUP = "SELECT name FROM fruit WHERE id = ? AND name <> ?"
MARKER = "marker"


def has(attributes, expected):
    return {key: attributes.get(key) for key in expected} == expected


def duration_us(span):
    return (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) / 1000


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json"])
def test_requests_follow_the_conventions(export, receiver, database, mariadb, protocol):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "",
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=caf%C3%A9",
    }
    watched = export("--otlp-endpoint", receiver.url, variables=variables, environment=database.environment)
    headers = {"traceparent": f"00-{TRACE_ID}-{PARENT_ID}-01", "Host": "shop.example"}
    watched.site.get("/queries/lookup.php?client=pdo-prepared&times=3", headers)
    watched.site.get("/orders/7?sleep_us=50000&status=404")
    watched.site.get("/orders/8?status=503")
    watched.site.get("/failures/fail.php?case=uncaught")
    fetch(watched.site.nginx.port, "/orders/9", "PURGE")

    server, children = receiver.wait_for("/queries/lookup.php")
    kept = watched.api.request(server["attributes"]["phpapm.request.id"])
    assert (server["traceId"], server["parentSpanId"], server["flags"]) == (TRACE_ID, PARENT_ID, 0x301)
    assert (server["name"], server["kind"], server.get("status")) == ("GET /queries/lookup.php", SERVER, None)
    assert has(server["attributes"], {
        "http.request.method": "GET", "http.response.status_code": 200, "server.address": "shop.example",
        "phpapm.time_us.cpu": kept["time_us"]["cpu"],
    })
    assert has(server["resource"], {
        "service.name": "www", "host.name": socket.gethostname(), "deployment.environment.name": "café",
    })
    start_s = datetime.fromisoformat(kept["start"]).timestamp()
    assert int(server["startTimeUnixNano"]) / 1e9 == pytest.approx(start_s, abs=0.001)
    assert [duration_us(span) for span in [server, *children]] == [
        kept["response_us"], *(span["duration_us"] for span in kept["spans"]),
    ]
    assert {span["parentSpanId"] for span in children} == {server["spanId"]}

    kept_query = next(span for span in kept["spans"] if span["name"] == LOOKUP)
    calls = [span for span in children if span["kind"] == CLIENT]
    assert [span["name"] for span in calls] == ["connect", "prepare", *["SELECT fruit"] * 3]
    assert [span["attributes"].get("db.system.name") for span in calls] == [None, None, *["mysql"] * 3]
    assert has(calls[-1]["attributes"], {
        "db.query.text": LOOKUP, "db.query.summary": "SELECT fruit", "server.address": "127.0.0.1",
        "server.port": mariadb.port, "code.function.name": "with_pdo",
        "code.line.number": kept_query["stack"][1]["line"],
    })

    not_found, children = receiver.wait_for("/orders/7")
    [sleep] = [span for span in children if span["attributes"]["phpapm.kind"] == "sleep"]
    assert (not_found.get("parentSpanId"), not_found.get("status")) == (None, None)
    assert (sleep["name"], sleep["kind"]) == ("waiting in usleep", INTERNAL)

    unavailable, _ = receiver.wait_for("/orders/8")
    assert (unavailable["name"], unavailable["status"]) == ("GET /orders/{id}", ERROR)
    assert has(unavailable["attributes"], {"http.route": "/orders/{id}", "error.type": "503"})

    failed, _ = receiver.wait_for("/failures/fail.php")
    [event] = failed["events"]
    assert (failed["status"], failed["attributes"]["error.type"]) == (ERROR, "OutOfStock")
    assert (event["name"], event["attributes"]["exception.type"]) == ("exception", "OutOfStock")
    assert event["attributes"]["exception.stacktrace"].startswith("#0 reserve at ")

    purge, _ = receiver.wait_for("/orders/9")
    assert purge["name"] == "HTTP /orders/{id}"
    assert has(purge["attributes"], {
        "http.request.method": "_OTHER", "http.request.method_original": "PURGE",
    })

    spans = receiver.spans()
    assert len({span["traceId"] for span in spans}) == 5
    assert len({span["spanId"] for span in spans}) == len(spans)
    media_type = {"http/protobuf": "application/x-protobuf", "http/json": "application/json"}[protocol]
    assert {post.headers["Content-Type"] for post in receiver.posts} == {media_type}
    assert {post.path for post in receiver.posts} == {"/v1/traces"}
    wait_for_export(watched.api, name="otlp", sent=5, dropped=0, queued=0, trouble=None, last_success=True)


def test_no_secret_is_sent(export, receiver, database):
    assert MARKER in database.password
    watched = export(environment=database.environment)
    headers = {"Cookie": f"session={MARKER}", "Authorization": MARKER, "tracestate": f"a={MARKER}"}
    statement = f"SELECT id FROM fruit WHERE name = '{MARKER}' /* {MARKER} */"
    watched.site.get(f"/queries/lookup.php?client=mysqli-text&times=2&value={MARKER}", headers)
    fetch(watched.site.nginx.port, "/queries/raw.php", "POST", headers, statement.encode())
    watched.site.get("/failures/fail.php?case=uncaught", headers)
    watched.site.get(f"/reset-password/{MARKER}0a1b2c3d4e5f60718293a4b5c6d7e8f901?key={MARKER}", headers)

    wait_for_export(watched.api, sent=4)

    sent = b"".join(post.body for post in receiver.posts)
    assert all(text in sent for text in [b"SELECT id FROM fruit", b"OutOfStock", b"/reset-password/{token}"])
    assert MARKER.encode() not in sent


def test_the_decoder_notices_an_unknown_field():
    known, unknown = b"\x0a\x00", b"\x78\x01"

    with otlp_codec() as codec:
        assert codec("application/x-protobuf", base64.b64encode(known).decode()) == {"resourceSpans": [{}]}
        with pytest.raises(AssertionError, match="refuses"):
            codec("application/x-protobuf", base64.b64encode(known + unknown).decode())
