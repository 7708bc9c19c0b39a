"""Fixtures for a start that has to fail."""

import os
import shutil
import subprocess

import pytest

from bench.stack import PHPAPM
from bench.stack.service import TIMEOUT_S


@pytest.fixture
def folder(stack):
    folder = stack.folder("data")
    folder.chmod(0o777)
    return folder


@pytest.fixture
def refused(stack, folder):
    """refused(*flags) runs phpapm, wants it to fail and to leave `folder` alone, and returns its line."""
    binary = shutil.copy(PHPAPM, stack.folder("bin"))

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    def run(*flags, command="run", status=1, wrapper=()):
        defaults = ["--db", folder / "apm.db", "--listen", "127.0.0.1:0"]
        if command == "run":
            defaults += ["--pid", str(os.getpid())]
        before = contents()
        result = subprocess.run(
            [*wrapper, binary, command, *defaults, *flags], capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert len(result.stderr.splitlines()) == 1, result.stderr
        assert contents() == before
        return result.stderr

    return run
