"""A machine whose debug registers cannot be had, as under some hypervisors."""

import contextlib
import ctypes
import errno
import os
import platform
import struct

from tracing import post, trace_of

from bench.stack import Collector
from conftest import Watched

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
PERF_TYPE_BREAKPOINT, HW_BREAKPOINT_W = 5, 2
DISABLED, INHERIT, EXCLUDE_KERNEL = 1 << 0, 1 << 1, 1 << 5
# As far as bp_len.
PERF_EVENT_ATTR = struct.Struct("IIQQQQQIIQQ")


@contextlib.contextmanager
def debug_registers_taken():
    """Of this thread, and of the processes that it starts meanwhile. They never fire."""
    libc = ctypes.CDLL(None, use_errno=True)
    flags = DISABLED | INHERIT | EXCLUDE_KERNEL
    event = PERF_EVENT_ATTR.pack(
        PERF_TYPE_BREAKPOINT, PERF_EVENT_ATTR.size, 0, 0, 0, 0, flags, 0, HW_BREAKPOINT_W, 0x1000, 8
    )
    with contextlib.ExitStack() as taken:
        while (descriptor := libc.syscall(PERF_EVENT_OPEN, event, 0, -1, -1, ctypes.c_ulong(0))) >= 0:
            taken.callback(os.close, descriptor)
        assert ctypes.get_errno() == errno.ENOSPC
        yield


def test_calls_are_refused_with_the_reason_and_timelines_still_work(serve, stack):
    site = serve()
    # The collector tries a watchpoint once, on a child of its own.
    with debug_registers_taken():
        collector = stack.start(Collector, pids=[site.fpm.pid], flags=["--trace-calls-every", "10"])
    api = collector.api
    reason = "this machine offers no hardware watchpoint"

    for response in (post(api, "traces", mode="calls"), post(api, "tracing", calls_every=5)):
        assert response.status == 409 and reason in response.json()["error"]

    tracing = api.get("tracing")
    assert (tracing["calls_unavailable"], tracing["calls_every"], tracing["waiting"]) == (reason, 0, 0)
    assert f"--trace-calls-every has no effect: {reason}" in collector.log
    assert trace_of(Watched(site, collector), "/traces/phases.php?cpu_ms=50")["mode"] == "timeline"
