"""A damaged database is set aside whole. One that is not the collector's to write is refused."""

import contextlib
import sqlite3

from faults import answer_of, integrity_of, is_storing, wait_for_store

from bench.stack import wait_until
from bench.stack.processes import stopped

RUBBISH = b"rubbish!"
HEADER_BYTES = 100


def with_suffix(database, suffix):
    return database.with_name(database.name + suffix)


def damage(database):
    """Overwrites all but the headers, in the database and in its WAL."""
    for path in (database, with_suffix(database, "-wal")):
        with path.open("r+b") as file:
            file.seek(HEADER_BYTES)
            file.write(RUBBISH * ((path.stat().st_size - HEADER_BYTES) // len(RUBBISH)))


def count_in_a_new_one(watched):
    watched.site.get_all(["/after"] * 10)

    def counts_them():
        answer = answer_of(watched.api, "endpoints")
        return answer and [(row["name"], row["count"]) for row in answer["endpoints"]] == [("GET /after", 10)]

    wait_until(counts_them, "the new database to be served")


def assert_set_aside(watched):
    wait_for_store(watched.api, lambda store: store["set_aside"] == 1 and is_storing(store))
    count_in_a_new_one(watched)
    wait_until(lambda: watched.api.get("endpoints")["lossy"], "the loss to be stored")
    status = watched.api.get("status")
    set_aside = list(watched.collector.folder.glob("apm.db.damaged-1*"))
    assert status["store"]["set_aside_bytes"] == sum(path.stat().st_size for path in set_aside)
    assert status["range_losses"]["store_damaged"] == 1
    assert f"set aside as {watched.collector.database}.damaged-1" in watched.collector.log


def test_damage_found_at_the_start(watch, walk):
    watched = watch()
    collector = watched.collector
    watched.site.get("/before")
    watched.api.wait_for_requests(1)
    collector.stop()
    collector.start()
    watched.site.get("/before")
    watched.api.wait_for_requests(2)
    collector.process.kill()
    collector.stop()
    damage(collector.database)
    contents = {suffix: with_suffix(collector.database, suffix).read_bytes() for suffix in ("", "-wal")}

    collector.start()

    assert_set_aside(watched)
    for suffix, content in contents.items():
        assert RUBBISH in content
        assert with_suffix(collector.database, f".damaged-1{suffix}").read_bytes() == content
    walk("notice", watched.api, "1 damaged database set aside")


def test_damage_found_while_running(watch):
    watched = watch()
    collector = watched.collector
    watched.site.get("/before")
    watched.api.wait_for_requests(1)

    with stopped(collector.pid):
        damage(collector.database)

    def is_noticed():
        """The collector has all that it needs in its cache, so it takes a reader."""
        answer_of(watched.api, "requests")
        return "is damaged" in collector.log

    wait_until(is_noticed, "the damage to be noticed")

    assert_set_aside(watched)
    for suffix in ("", "-wal"):
        assert RUBBISH in with_suffix(collector.database, f".damaged-1{suffix}").read_bytes()
    collector.stop()
    assert integrity_of(collector.database) == "ok"


def test_a_database_that_is_deleted_while_running(watch):
    watched = watch()
    watched.site.get("/before")
    watched.api.wait_for_requests(1)

    watched.collector.database.unlink()

    wait_until(lambda: "was removed" in watched.collector.log, "the collector to notice")
    count_in_a_new_one(watched)
    watched.collector.stop()
    assert integrity_of(watched.collector.database) == "ok"
    assert "damaged" not in watched.collector.log


def test_a_second_collector_and_then_an_older_one_are_refused(watch, refused):
    watched = watch()
    database = watched.collector.database

    assert "in use by another phpapm" in refused("--db", database)
    watched.site.get("/")
    watched.api.wait_for_requests(1)

    watched.collector.stop()
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = {path: path.read_bytes() for path in database.parent.iterdir()}
    assert "newer phpapm" in refused("--db", database)
    assert {path: path.read_bytes() for path in database.parent.iterdir()} == before
