"""A small disk and a browser, on the fixtures of the end-to-end tests."""

import errno

import pytest
from faults import private_tmpfs

from tests.e2e.conftest import (  # noqa: F401
    bpf_can_be_loaded, database, mariadb, pytest_configure, serve, stack, walk, watch,
)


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
    folder = stack.folder("disk")
    with private_tmpfs(folder):
        yield Disk(folder)
