"""The fixtures of the end-to-end tests."""

from tests.e2e.conftest import (  # noqa: F401
    bpf_can_be_loaded, database, mariadb, pytest_configure, serve, stack, walk, watch,
)
