"""A small disk and a browser, on the fixtures of the end-to-end tests."""

import ctypes
import errno
import os

import pytest

from bench.stack.service import run
from tests.e2e.conftest import (  # noqa: F401
    bpf_can_be_loaded, pytest_configure, request_probes, serve, stack, watch, watch_later,
)
from tests.e2e.viewer import browser

CLONE_NEWNS = 0x20000


class Disk:
    def __init__(self, folder):
        self.database = folder / "apm.db"
        self._ballast = folder / "ballast"

    def fill(self):
        with pytest.raises(OSError) as full, self._ballast.open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 16))
        assert full.value.errno == errno.ENOSPC

    def free(self):
        self._ballast.unlink()


@pytest.fixture
def disk(stack):  # noqa: F811
    """32 MiB of memory, mounted where only this process and its children see it."""
    assert ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) == 0, os.strerror(ctypes.get_errno())
    run(["mount", "--make-rprivate", "/"])
    folder = stack.folder("disk")
    run(["mount", "-t", "tmpfs", "-o", "size=32m,mode=755", "tmpfs", folder])
    yield Disk(folder)
    run(["umount", "--lazy", folder])


@pytest.fixture
def walk():
    with browser() as walk:
        yield walk
