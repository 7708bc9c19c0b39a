"""`phpapm record`."""

import gzip
import json
import os
import pty
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from bench.stack.collector import PHPAPM
from bench.stack.fpm import PHP_CLI

REPORT = [PHP_CLI, Path(__file__).parent / "site" / "commands" / "report.php"]
HUGE_PAGE_FLAGS = ["-dopcache.enable_cli=1", "-dopcache.huge_code_pages=1"]


def record(*arguments, **settings):
    return subprocess.run([PHPAPM, "record", *arguments], capture_output=True, text=True, **settings)


def weights(folded):
    """By function: the weight of the stacks that it is in."""
    sums = Counter()
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        sums.update(dict.fromkeys(stack.split(";"), int(weight)))
    return sums


def test_a_command_keeps_its_output_and_its_exit_status(tmp_path):
    result = record("--hz", "499", "-o", "out.folded", "--", *REPORT, "7", cwd=tmp_path)

    assert (result.returncode, result.stdout) == (7, "done\n")
    assert 80 <= weights((tmp_path / "out.folded").read_text())["compute"] <= 120
    assert os.listdir(tmp_path) == ["out.folded"]


def test_the_wall_profile_of_a_shells_child_on_huge_pages_goes_to_the_standard_output():
    php = [PHP_CLI, *HUGE_PAGE_FLAGS, *REPORT[1:]]

    result = record("--kind", "wall", "-o", "-", "--", "sh", "-c", '"$@" >&2; exit', "sh", *php)

    assert result.returncode == 0 and "done\n" in result.stderr
    assert weights(result.stdout)["pause"] >= 300_000
    assert weights(result.stdout)["compute"] >= 150_000


@pytest.mark.parametrize(
    "flags, holds",
    [
        ([], lambda data: b"<svg" in data and b"compute" in data),
        (["-o", "p.pb.gz"], lambda data: b"compute" in gzip.decompress(data)),
        (["-o", "p.speedscope.json"], lambda data: "speedscope" in json.loads(data)["$schema"]),
        (["-o", "p.svg", "--format", "folded"], lambda data: weights(data.decode())["compute"] > 0),
    ],
    ids=["default", "pprof", "speedscope", "flag"],
)
def test_the_format_follows_the_flag_or_else_the_name(tmp_path, flags, holds):
    assert record(*flags, "--", *REPORT, cwd=tmp_path).returncode == 0

    [file] = tmp_path.iterdir()
    assert holds(file.read_bytes())


def test_a_pool_is_recorded_until_ctrl_c(serve, tmp_path):
    site = serve()
    command = [PHPAPM, "record", "--pid", str(site.fpm.pid), "-o", tmp_path / "pool.folded"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        assert "recording" in recorder.stderr.readline()
        assert site.get("/stacks/split.php").status == 200

        recorder.send_signal(signal.SIGINT)

        assert recorder.wait() == 0
    assert weights((tmp_path / "pool.folded").read_text())["spin"] > 10


def test_progress_shows_on_a_terminal_until_the_duration_is_over(tmp_path):
    terminal, its_end = pty.openpty()
    with subprocess.Popen([PHP_CLI, "-r", "while (true) md5('');"]) as php:
        flags = ["--pid", str(php.pid), "--duration", "1.2s", "-o", tmp_path / "p.folded"]
        status = subprocess.run([PHPAPM, "record", *flags], stderr=its_end).returncode
        still_runs = php.poll() is None
        php.kill()

    assert (status, still_runs) == (0, True)
    assert " samples\r" in os.read(terminal, 65536).decode().partition("wrote")[0]
    os.close(terminal)
    os.close(its_end)


def test_a_command_that_a_signal_ends_gives_a_shells_status(tmp_path):
    result = record("--", "sh", "-c", "kill -USR1 $$", cwd=tmp_path)

    assert result.returncode == 128 + signal.SIGUSR1


def test_the_status_is_passed_on_under_a_parent_that_ignores_its_children(tmp_path):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert record("--", "sh", "-c", "exit 7", cwd=tmp_path, preexec_fn=ignore_children).returncode == 7


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["-o", "old.svg", "--", "no-such-program"], 127, "cannot run"),
        (["-o", "old.svg", "--pid", "2147483647"], 1, "there is no process"),
        (["-o", "new.svg", "--pid", "2147483647"], 1, "there is no process"),
        (["-o", "missing/new.svg", "--", "touch", "ran"], 1, "cannot write missing/new.svg"),
        (["-o", "new.txt", "--", "touch", "ran"], 2, "add --format"),
        (["--duration", "soon", "--", "touch", "ran"], 2, "such as 30s"),
        (["--pid", "2147483647", "--", "touch", "ran"], 2, "name one thing"),
        ([], 2, "name one thing"),
    ],
)
def test_a_failure_names_its_cause_and_changes_no_file(tmp_path, arguments, status, words):
    (tmp_path / "old.svg").write_text("earlier")

    result = record(*arguments, cwd=tmp_path)

    assert result.returncode == status and words in result.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"old.svg": "earlier"}
