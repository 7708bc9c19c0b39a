"""PostgreSQL, with an empty data folder."""

import shutil
import signal
from pathlib import Path

from .service import Service, free_port, run

PROGRAMS = Path("/usr/lib/postgresql/15/bin")

# It refuses to run as root. A change of user clears the parent-death signal, so that is set again.
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig", "QUIT", "--"]


class PostgreSQL(Service):
    """The user `postgres` may connect with any password. The log has every statement."""

    stop_signal = signal.SIGQUIT

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.port = free_port()

    def start(self) -> None:
        data = self.folder / "data"
        shutil.chown(self.folder, "nobody")
        run([*AS_NOBODY, PROGRAMS / "initdb", "--no-sync", "--auth=trust", "--username=postgres", data])
        self.spawn([
            *AS_NOBODY, PROGRAMS / "postgres", "-D", data, "-F", "-k", self.folder, "-h", "127.0.0.1",
            "-p", str(self.port), "--shared_buffers=8MB", "--log_statement=all",
        ])
        self.wait_for(lambda: "ready to accept connections" in self.log, "PostgreSQL to start")
