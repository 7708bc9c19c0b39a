"""A web service for a site to call: one script on PHP's built-in server."""

import signal
from pathlib import Path
from typing import Mapping

from .fpm import PHP_CLI
from .service import Service, free_port

WORKERS = 4


class Upstream(Service):
    stop_signal = signal.SIGKILL  # Its first process would wait for the others.

    def __init__(self, folder: Path, script: Path, environment: Mapping[str, str] = {}) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._script = script
        self._environment = {"PHP_CLI_SERVER_WORKERS": str(WORKERS), **environment}

    def start(self) -> None:
        self.spawn([PHP_CLI, "-n", "-q", "-S", self.address, self._script], self._environment)
        self.wait_for(lambda: "started" in self.log, "PHP's built-in server to start")
