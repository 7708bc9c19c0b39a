"""Nothing secret reaches the disk, the log or the API."""

from bench.stack import fetch
from leaks import assert_kept_nowhere

CLIENTS = ["pdo-emulated", "pdo-prepared", "mysqli-text", "mysqli-prepared"]
MARKER = "marker"


def test_a_marker_is_found_nowhere(watch, database, mariadb, request_probes):
    assert MARKER in database.password
    watched = watch("--request-probes", request_probes, environment=database.environment)
    site, api = watched.site, watched.api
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
    assert_kept_nowhere(MARKER, watched.collector, stored="FROM fruit")
