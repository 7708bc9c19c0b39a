"""The profilers that are compared, each on a pool of its own."""

import contextlib
import os
import signal
from pathlib import Path
from typing import Iterator

from ..stack import Service, Site, Stack, StackError
from ..stack.processes import process_cpu_ns
from ..turns import Turn, load
from .pools import SCRIPTS, Watched, start_twin


class Contender:
    """No profiler, and the base of the others."""

    def __init__(self, name: str, site: Site) -> None:
        self.name = name
        self.site = site
        self.workers = site.fpm.workers()
        self.processes: list[int] = []  # The profiler's own.

    def load(self, request: str, duration_s: float) -> Turn:
        return load(self.site, request, duration_s)

    def warm_up(self, request: str, duration_s: float) -> None:
        self.load(request, duration_s)

    def own_cpu_ns(self, request: str, duration_s: float) -> float:
        """What its processes take for each request under steady load. In turns they would defer work."""
        if not self.processes:
            return 0
        before_ns = sum(map(process_cpu_ns, self.processes))
        requests = len(self.load(request, duration_s).latencies_s)
        return (sum(map(process_cpu_ns, self.processes)) - before_ns) / requests

    def check(self) -> None:
        """Raises unless the profiler has done its work."""

    def signal(self, number: signal.Signals) -> None:
        for pid in self.processes:
            os.kill(pid, number)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self.signal(signal.SIGCONT)
        try:
            yield
        finally:
            self.signal(signal.SIGSTOP)


class Phpapm(Contender):
    def __init__(self, stack: Stack, site: Site) -> None:
        super().__init__("phpapm", start_twin(stack, site))
        self.watched = Watched(stack, self.site)
        self.processes = self.watched.collector.pids()
        self.shares: dict[str, float] = {}  # By request, from direct accounting.

    def load(self, request: str, duration_s: float) -> Turn:
        return self.watched.load(request, duration_s)

    def warm_up(self, request: str, duration_s: float) -> None:
        self.watched.warm_up(request, duration_s)

    def own_cpu_ns(self, request: str, duration_s: float) -> float:
        account = self.watched.account(request, duration_s)
        self.shares[request] = account.share
        return account.each_ns("process")

    def check(self) -> None:
        self.watched.check()


class Extension(Contender):
    def __init__(self, name: str, stack: Stack, site: Site, extension: str) -> None:
        folder = stack.copy(SCRIPTS)
        self._collected = folder / "collected"
        self._collected.touch()
        self._collected.chmod(0o666)
        ini = {"auto_prepend_file": f"{folder}/{extension}.php", "bench.collected": str(self._collected)}
        super().__init__(name, start_twin(stack, site, extensions=[extension], ini=ini))

    def warm_up(self, request: str, duration_s: float) -> None:
        super().warm_up(request, duration_s)
        self._collected.write_text("")

    def check(self) -> None:
        if not self._collected.read_text():
            raise StackError(f"{self.name} collected nothing:\n{self.site.fpm.log}")


class Spy(Service):
    """phpspy on one worker."""

    def __init__(self, folder: Path, program: Path, worker: int) -> None:
        super().__init__(folder)
        self.output = folder / "stacks"
        self._command = [str(program), "--pid", str(worker), "--rate-hz", "99", "--php-version", "82"]

    def start(self) -> None:
        self.spawn([*self._command, "--continue-on-error", "--output", self.output])
        self.wait_for(self.output.exists, "phpspy to start")


class Phpspy(Contender):
    def __init__(self, stack: Stack, site: Site, program: Path) -> None:
        super().__init__("phpspy, 99 Hz", start_twin(stack, site))
        self._spies = [stack.start(Spy, program, worker) for worker in self.workers]
        self.processes = [spy.pid for spy in self._spies]

    def check(self) -> None:
        for spy in self._spies:
            spy.check_alive()
            if f"{self.site.root}/".encode() not in spy.output.read_bytes():
                raise StackError(f"phpspy collected nothing:\n{spy.log[-2000:]}")
