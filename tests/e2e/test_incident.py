"""From "the site is slow" to its cause, in Chromium. The steps are in tests/browser/walks/incident.js."""

import contextlib
import json
import sqlite3

import pytest

from bench.stack import FAULTS, Collector, start_shop

# Enough for the overview to call an endpoint slower.
REQUESTS_EACH = 12
CAUSES = {"db": "Database", "cpu": "CPU|Run queue", "http": "HTTP"}
STATEMENTS = {"slow-query": "SELECT * FROM bestsellers WHERE product_id = ?"}

# As in storage/sqlite/schema.h.
TEXT, SERIES = 1, 4


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def name_version(store, version):
    """Gives a version to the series that have none, as a container's image would have."""
    marks = "detail_mark, profile_mark, rollup_mark"
    for number, data in store.execute("SELECT number, data FROM objects").fetchall():
        version_at = next((at + 1 for at in range(1, len(data)) if data[at] < 0x80), None)
        if data[0] != SERIES or data[version_at] != 0:
            continue
        text = store.execute(
            f"INSERT INTO objects SELECT NULL, random(), {marks}, ? FROM objects WHERE number = ?",
            (bytes([TEXT]) + version.encode(), number),
        )
        named = data[:version_at] + varint(text.lastrowid) + data[version_at + 1:]
        store.execute("UPDATE objects SET id = random(), data = ? WHERE number = ?", (named, number))


def run_release(stack, mariadb, database, version, faults, minutes_ago):
    """Leaves a release's requests in the store. The clock cannot be turned back, so they are moved."""
    shop = start_shop(stack, mariadb)
    # The first request compiles the code, which is no part of what is compared.
    for name, fault in FAULTS.items():
        shop.call(fault.endpoint)
        shop.set_fault(name, name in faults)
    collector = stack.start(Collector, pids=[shop.fpm.pid], flags=["--db", str(database)])
    for fault in FAULTS.values():
        for _ in range(REQUESTS_EACH):
            assert shop.call(fault.endpoint).status == 200
    collector.api.wait_for_requests(REQUESTS_EACH * len(FAULTS))
    collector.stop()
    with contextlib.closing(sqlite3.connect(database)) as store, store:
        name_version(store, version)
        shift = {"s": 60 * minutes_ago, "us": 60_000_000 * minutes_ago}
        store.execute("UPDATE rollups SET start_s = start_s - :s", shift)
        store.execute("UPDATE requests SET start_us = start_us - :us, end_us = end_us - :us", shift)
    return collector


@pytest.fixture(scope="module")
def incident(module_stack, mariadb):
    database = module_stack.folder("store") / "apm.db"
    run_release(module_stack, mariadb, database, "1.0", faults=(), minutes_ago=20)
    collector = run_release(module_stack, mariadb, database, "1.1", faults=FAULTS, minutes_ago=0)
    collector.start()
    return collector.api


@pytest.mark.parametrize("name", FAULTS)
def test_three_clicks_lead_to_the_cause(walk, incident, name):
    fault = FAULTS[name]
    expected = {
        "endpoint": fault.endpoint,
        "cause": CAUSES[fault.kind],
        "function": fault.function,
        "place": f"{fault.file}:{fault.line}",
        "statement": STATEMENTS.get(name),
    }

    walk("threeClicks", incident, json.dumps(expected))


def test_versions_and_ranges_are_compared_across_releases(walk, incident):
    walk("compare", incident)


def test_a_range_is_chosen_by_dragging_by_keys_and_by_date(walk, incident):
    walk("ranges", incident)
