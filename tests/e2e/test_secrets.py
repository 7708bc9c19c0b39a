"""Nothing secret reaches the disk, the log or the API."""

import json

from bench.stack import fetch

CLIENTS = ["pdo-emulated", "pdo-prepared", "mysqli-text", "mysqli-prepared"]
ROUTES = ["targets", "endpoints", "queries", "requests", "profile", "status"]
MARKER = "marker"


def files_with(text, folder):
    return [path.name for path in folder.iterdir() if path.is_file() and text.encode() in path.read_bytes()]


def test_a_marker_is_found_nowhere(watch, database, mariadb, request_probes):
    assert MARKER in database.password
    watched = watch("--request-probes", request_probes, environment=database.environment)
    site, api, folder = watched.site, watched.api, watched.collector.folder
    headers = {"Cookie": f"session={MARKER}", "Authorization": f"Bearer {MARKER}", "Referer": f"/?{MARKER}"}
    statements = [
        f"SELECT id FROM fruit WHERE name = '{MARKER}'",
        f'SELECT id FROM fruit WHERE name = "{MARKER}" /* {MARKER} */',
        f"SELECT id FROM fruit WHERE name = 'never closed {MARKER}",
        f"SELECT id FROM fruit WHERE name = '{MARKER * 10_000}'",
    ]

    for client in CLIENTS:
        assert site.get(f"/queries/lookup.php?client={client}&times=2&value={MARKER}", headers).status == 200
    for statement in statements:
        assert fetch(site.nginx.port, "/queries/raw.php", "POST", headers, statement.encode()).status == 200
    assert site.get(f"/failing?status=500&token={MARKER}", headers).status == 500

    api.wait_for_requests(len(CLIENTS) + len(statements) + 1)
    assert any(MARKER in query for query in mariadb.logged_queries(database.name))
    answers = [api.get(route) for route in ROUTES]
    answers += [api.request(request["id"]) for request in api.rows("requests")]
    assert MARKER not in json.dumps(answers)

    # The search must be able to find what is stored, or its silence would mean nothing.
    assert files_with("FROM fruit", folder)
    assert files_with(MARKER, folder) == []
    watched.collector.stop()
    assert files_with("FROM fruit", folder)
    assert files_with(MARKER, folder) == []
