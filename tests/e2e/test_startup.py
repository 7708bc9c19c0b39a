"""What cannot work stops at once, with one line on the cause and the remedy, and changes no file."""

import contextlib
import re
import socket
import sqlite3
from pathlib import Path

import pytest

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def test_without_privileges(refused):
    assert re.search("sudo|as root", refused(wrapper=AS_NOBODY))


def test_as_root_without_the_right_to_read_other_processes(refused):
    assert "CAP_SYS_PTRACE" in refused(wrapper=["setpriv", "--bounding-set=-sys_ptrace"])


def test_as_root_without_capabilities(refused):
    assert re.search("CAP_|sudo|as root", refused(wrapper=["setpriv", "--bounding-set=-all"]))


def test_with_a_busy_port(refused):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"

        line = refused("--listen", address)

    assert address in line
    assert "in use" in line
    assert "--listen" in line


def test_with_a_database_below_a_file(refused, folder):
    (folder / "file").write_text("not a folder")

    line = refused("--db", folder / "file" / "apm.db")

    assert str(folder / "file") in line
    assert "--db" in line


def test_with_a_database_on_a_read_only_file_system(refused, folder):
    read_only = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', folder]

    line = refused(wrapper=read_only)

    assert str(folder) in line
    assert "--db" in line


def write_text(path):
    path.write_text("Somebody's notes.\n" * 100)


def write_other_database(path, journal_mode="DELETE"):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE notes (text);")


def write_other_database_in_wal_mode(path):
    write_other_database(path, "WAL")


@pytest.mark.parametrize("command", ["run", "serve"])
@pytest.mark.parametrize("write", [write_text, write_other_database, write_other_database_in_wal_mode])
def test_with_a_foreign_database(refused, folder, command, write):
    path = folder / "apm.db"
    write(path)
    before = path.stat()

    line = refused(command=command)

    assert str(path) in line
    assert "--db" in line
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


@pytest.mark.parametrize("flags", [
    ["--no-such-flag"],
    ["--hz", "fast"],
    ["--hz", "0"],
    ["--pid", "me"],
    ["--listen", "127.0.0.1:99999"],
    ["--retention", "soon"],
    ["--max-db-size", "1 bucket"],
    ["--request-probes", "magic"],
], ids=" ".join)
def test_with_a_bad_flag(refused, flags):
    assert flags[0] in refused(*flags, status=2)


def test_the_http_server_has_no_privileges(watch):
    collector = watch().collector

    [server] = [pid for pid in collector.pids() if pid != collector.pid]

    status = Path(f"/proc/{server}/status").read_text()
    assert re.search(r"^CapPrm:\s+0+$", status, re.MULTILINE)
    assert re.search(r"^NoNewPrivs:\s+1$", status, re.MULTILINE)
