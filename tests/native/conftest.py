"""Native programs to profile, on the fixtures of the end-to-end tests."""

import contextlib
import subprocess
from signal import SIGKILL, SIGTERM

import pytest
from profiles import PROGRAMS

from bench.stack.service import run
from tests.e2e.conftest import bpf_can_be_loaded, serve, stack, watch, watch_later  # noqa: F401


@pytest.fixture
def build(tmp_path):
    """build(*compiler_flags) compiles programs/toil.c, and returns the executable."""

    def compile_toil(*flags):
        run(["gcc", "-O2", "-fno-ipa-cp-clone", *flags, "-o", tmp_path / "toil", PROGRAMS / "toil.c"])
        return tmp_path / "toil"

    return compile_toil


@pytest.fixture
def spawn():
    """spawn(*command) starts a process with pipes, which is ended with the test."""
    with contextlib.ExitStack() as cleanup:

        def start(*command):
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            cleanup.enter_context(process)
            # Only so does `timeout` take its command along.
            cleanup.callback(process.send_signal, SIGTERM if command[0] == "timeout" else SIGKILL)
            return process

        yield start
