"""The flags of `run --clickhouse` and `serve --clickhouse`, and the thread that ships."""

import json
import socket
from pathlib import Path

import pytest
from otlp_fixtures import certify, wait_for_export

from bench.stack.clickhouse import ClickHouse
from bench.stack.service import free_port

PASSWORD = "s3cret: with spaces"
TLS = """<https_port>{port}</https_port><openSSL><server>
    <certificateFile>{certificate}</certificateFile><privateKeyFile>{key}</privateKeyFile>
    <verificationMode>none</verificationMode>
</server></openSSL>"""


def test_trouble_is_shown_and_a_stop_ships_the_rest(stack, watch, walk, tmp_path):
    certificate, key = certify(tmp_path, "clickhouse")
    port = free_port()
    tls = TLS.format(port=port, certificate=certificate, key=key)
    clickhouse = stack.start(ClickHouse, password=PASSWORD, more_config=tls)
    credentials = tmp_path / "credentials"
    credentials.write_text(f"\ufeffphpapm:{PASSWORD}\r\n")
    credentials.chmod(0o600)
    clickhouse.kill()
    files = ["--clickhouse-credentials-file", credentials, "--clickhouse-ca-file", certificate]
    watched = watch("--clickhouse", f"https://127.0.0.1:{port}", *files, "--clickhouse-interval", "30s")
    collector = watched.collector

    away = wait_for_export(watched.api, name="clickhouse", trouble=True, last_success=None, sent=0)
    walk("failingExport", watched.api, away["destination"])
    clickhouse.start()
    wait_for_export(watched.api, trouble=None, last_success=True)
    command_lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in collector.pids()]
    watched.site.get_all(["/last"] * 3)
    collector.stop()

    assert clickhouse.query("SELECT count() FROM phpapm.requests") == "3"
    assert clickhouse.query("SELECT DISTINCT name FROM phpapm.nodes") == socket.gethostname()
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
