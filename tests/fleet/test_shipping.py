"""The flags of `run --clickhouse` and `serve --clickhouse`, and the thread that ships."""

import json
from pathlib import Path

import pytest
from otlp_fixtures import wait_for_export

from bench.stack.clickhouse import ClickHouse

PASSWORD = "s3cret: with spaces"


@pytest.fixture
def clickhouse(stack):
    return stack.start(ClickHouse, password=PASSWORD)


def test_trouble_is_shown_and_a_stop_ships_the_rest(watch, clickhouse, walk, tmp_path):
    credentials = tmp_path / "credentials"
    credentials.write_text(f"\ufeffphpapm:{PASSWORD}\r\n")
    credentials.chmod(0o600)
    clickhouse.kill()
    flags = ["--clickhouse-credentials-file", credentials, "--clickhouse-interval", "30s", "--node", "web-1"]
    watched = watch("--clickhouse", clickhouse.url, *flags)
    collector = watched.collector

    away = wait_for_export(watched.api, name="clickhouse", trouble=True, last_success=None, sent=0)
    walk("failingExport", watched.api, away["destination"])
    clickhouse.start()
    wait_for_export(watched.api, trouble=None, last_success=True)
    command_lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in collector.pids()]
    watched.site.get_all(["/last"] * 3)
    collector.stop()

    assert clickhouse.query("SELECT count() FROM phpapm.requests") == "3"
    assert (collector.log.count("has trouble"), collector.log.count("works again")) == (1, 1)
    assert "s3cret" not in json.dumps([away, collector.log, command_lines])


@pytest.mark.parametrize("flag", ["--clickhouse", "--otlp-endpoint", "--advertise"])
def test_a_password_in_a_url_is_refused_and_not_logged(refused, flag):
    line = refused(flag, "http://user:s3cret@127.0.0.1:1", status=2)

    assert flag in line
    assert "s3cret" not in line


@pytest.mark.parametrize("flag", ["--clickhouse-credentials-file", "--clickhouse-ca-file"])
def test_a_wrong_file_stops_the_start_and_is_not_quoted(refused, tmp_path, flag):
    (tmp_path / "file").write_text("s3cret\n")

    line = refused("--clickhouse", "https://127.0.0.1:1", flag, tmp_path / "file")

    assert flag in line
    assert "s3cret" not in line
