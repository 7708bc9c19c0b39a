"""What the tests of shedding share."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# 25 ms a second: far more than an idle collector takes, and far less than a stream of brief waits does.
SMALL_BUDGET = ["--cost-budget", f"{2.5 / os.cpu_count():.4f}%"]


def steps_logged(collector):
    """Such as ["-automatic traces", "+automatic traces"]. Reading the log costs the collector nothing."""
    steps = re.findall(r"giving up (.*?) for now|budget: (.*?) are back", collector.log)
    return [f"-{shed}" if shed else f"+{restored}" for shed, restored in steps]


def overload(collector, request, until):
    """Has four clients make requests until that step is logged. Returns how many they made."""

    def is_reached():
        return until in steps_logged(collector)

    def make_requests():
        count = 0
        while not (is_over or is_reached()):
            assert request().status == 200
            count += 1
        return count

    is_over = False
    with ThreadPoolExecutor() as executor:
        clients = [executor.submit(make_requests) for _ in range(4)]
        try:
            collector.wait_for(is_reached, until)
        finally:
            is_over = True
    return sum(client.result() for client in clients)


def wait_for_recovery(collector):
    """Step by step, since all of them together can take longer than one wait may."""
    while (steps := steps_logged(collector))[-1] != "+automatic traces":
        collector.wait_for(lambda: steps_logged(collector) != steps, "detail to come back")


def has_uprobes(pid, name):
    """Whether the process's code from the file with this name differs from that file."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, access, offset, *_, path = line.split()
        if path.endswith(name) and "x" in access:
            start, end = (int(address, 16) for address in addresses.split("-"))
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory, open(path, "rb") as file:
                code = os.pread(file.fileno(), end - start, int(offset, 16))
                return os.pread(memory.fileno(), len(code), start) != code
    raise AssertionError(f"{name} is not mapped")
