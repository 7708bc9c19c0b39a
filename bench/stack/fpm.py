"""php-fpm with one pool."""

import os
import signal
from pathlib import Path
from typing import Mapping, Sequence

from .processes import children, is_running
from .service import Service, kill_group, wait_until

Settings = Mapping[str, str | int]

PHP_FPM = Path("/usr/sbin/php-fpm8.2")
PHP_CLI = Path("/usr/bin/php8.2")

# Named one by one, since the system's conf.d loads whatever happens to be installed, profilers too.
EXTENSIONS = ("mysqlnd", "mysqli", "pdo", "pdo_mysql", "ctype", "iconv", "tokenizer")

DEFAULT_POOL: Settings = {
    "pm": "static",
    "pm.max_children": 4,
    "listen.mode": "0666",
    "catch_workers_output": "yes",
}

DEFAULT_INI: Settings = {
    "display_errors": 0,
    "log_errors": 1,
    "zend.exception_ignore_args": 1,
    # Otherwise scripts that were copied less than two seconds ago would not be cached.
    "opcache.file_update_protection": 0,
}


def ini_lines(settings: Settings) -> list[str]:
    return [f"{name} = {value}" for name, value in settings.items()]


class Fpm(Service):
    def __init__(
        self,
        folder: Path,
        name: str = "www",
        pool: Settings = {},
        ini: Settings = {},
        environment: Mapping[str, str] = {},
        extra_extensions: Sequence[str] = (),
        daemonize: bool = False,
        command: Sequence[str | Path] = (PHP_FPM,),
    ) -> None:
        """`command` is the binary, after any wrapper. Master and workers both get `environment`."""
        super().__init__(folder)
        self.name = name
        self.socket = folder / "socket"
        self.address = str(pool.get("listen", self.socket))
        self._pid_path = folder / "pid"
        self._daemonize = daemonize
        self._command = command
        self.environment = environment
        self.extra_extensions = extra_extensions
        self._write_pool(pool)
        self._write_ini(ini, [*EXTENSIONS, *extra_extensions])

    def _write_pool(self, pool: Settings) -> None:
        master = {
            "pid": str(self._pid_path),
            "error_log": str(self.log_path),
            "daemonize": "yes" if self._daemonize else "no",
        }
        own = {"listen": str(self.socket), "clear_env": "no"}
        if os.geteuid() == 0:
            own |= {"user": "nobody", "group": "nogroup"}
        lines = ["[global]", *ini_lines(master)]
        lines += [f"[{self.name}]", *ini_lines({**DEFAULT_POOL, **own, **pool})]
        (self.folder / "php-fpm.conf").write_text("\n".join(lines) + "\n")

    def _write_ini(self, ini: Settings, extensions: Sequence[str]) -> None:
        lines = ["zend_extension = opcache"]
        lines += [f"extension = {name}" for name in extensions]
        lines += ini_lines({**DEFAULT_INI, "opcache.lockfile_path": str(self.folder), **ini})
        (self.folder / "php.ini").write_text("\n".join(lines) + "\n")

    def start(self) -> None:
        self.spawn(
            [*self._command, "-c", self.folder / "php.ini", "--fpm-config", self.folder / "php-fpm.conf"],
            {"PHP_INI_SCAN_DIR": "", **self.environment},
        )
        self.wait_for(self._times_started, "php-fpm to start")

    def _times_started(self) -> int:
        return self.log.count("ready to handle connections")

    def has_failed(self) -> bool:
        if self._daemonize:
            return self.process.poll() not in (None, 0)
        return super().has_failed()

    @property
    def pid(self) -> int:
        """The master's. A daemonized one gets another with each reload."""
        return int(self._pid_path.read_text())

    def workers(self) -> list[int]:
        return children(self.pid)

    def reload(self) -> None:
        """Returns once the new master has started its workers."""
        before = self._times_started()
        os.kill(self.pid, signal.SIGUSR2)
        self.wait_for(lambda: self._times_started() > before, "php-fpm to reload")

    def crashes(self) -> list[str]:
        """The log's lines on workers that ended other than by themselves or at the master's wish."""
        deaths = [line for line in self.log.splitlines() if "exited on signal" in line]
        return [line for line in deaths if "(SIGTERM)" not in line and "(SIGQUIT)" not in line]

    def stop(self) -> None:
        if self._daemonize and self._pid_path.exists():
            master = self.pid
            kill_group(master)
            self._pid_path.unlink()
            wait_until(lambda: not is_running(master), "php-fpm to end")
        super().stop()
