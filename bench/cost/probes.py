"""Which traps are set in a worker, found from outside, since BPF's statistics do not tell."""

import contextlib
import ctypes
import errno
import os
import re
import struct
from pathlib import Path
from typing import Callable, Iterator

from ..stack import StackError

SYS_PERF_EVENT_OPEN = 298
PERF_TYPE_BREAKPOINT = 5
DISABLED, EXCLUDE_KERNEL = 1 << 0, 1 << 5
BREAKPOINT_EXECUTE = 4
DEBUG_REGISTERS = 4

PAGE_BYTES = 4096
INT3 = 0xCC
# What x86-64's kernel emulates: push of a register, jumps, calls and the short nop.
EMULATED = re.compile(rb"\x41?[\x50-\x57]|[\x70-\x7f\x90\xe8\xe9\xeb]|\x0f[\x80-\x8f]")

_libc = ctypes.CDLL(None, use_errno=True)


def _perf_open(pid: int, kind: int, flags: int, breakpoint_type: int, address: int, length: int) -> int:
    """For a uprobe, `address` is that of its path, and `length` its offset."""
    fields = struct.Struct("<II32xQ4xIQQ")
    attributes = ctypes.create_string_buffer(
        fields.pack(kind, fields.size, flags, breakpoint_type, address, length)
    )
    fd: int = _libc.syscall(SYS_PERF_EVENT_OPEN, attributes, pid, -1, -1, 0)
    if fd < 0:
        raise OSError(ctypes.get_errno(), f"perf_event_open: {os.strerror(ctypes.get_errno())}")
    return fd


def registers_in_use(pid: int) -> int:
    with contextlib.ExitStack() as cleanup:
        for free in range(DEBUG_REGISTERS):
            try:
                flags = DISABLED | EXCLUDE_KERNEL
                fd = _perf_open(pid, PERF_TYPE_BREAKPOINT, flags, BREAKPOINT_EXECUTE, PAGE_BYTES, 8)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                return DEBUG_REGISTERS - free
            cleanup.callback(os.close, fd)
    return 0


def _changed_offsets(original: bytes, live: bytes) -> Iterator[int]:
    for start in range(0, len(original), PAGE_BYTES):
        end = min(start + PAGE_BYTES, len(original))
        if original[start:end] != live[start:end]:
            yield from (at for at in range(start, end) if live[at] == INT3 != original[at])


def _uprobe_sites(pid: int) -> Iterator[tuple[str, int, bool]]:
    """The file, the offset, and whether it is single-stepped, wherever code differs from its file."""
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions, offset_text, _, _, *path = line.split(maxsplit=5)
            if permissions != "r-xp" or not path or not os.path.isfile(path[0]):
                continue
            start, end = (int(address, 16) for address in addresses.split("-"))
            offset = int(offset_text, 16)
            with open(path[0], "rb") as file:
                original = os.pread(file.fileno(), end - start, offset)
            for at in _changed_offsets(original, os.pread(memory.fileno(), len(original), start)):
                yield path[0], offset + at, not EMULATED.match(original, at)


def stepped_share(worker: int, send: Callable[[], object]) -> float:
    """How many of a worker's uprobe hits are single-stepped. `send` must give that worker a request."""
    sites = list(_uprobe_sites(worker))
    if not any(stepped for _, _, stepped in sites):
        send()
        return 0

    kind = int(Path("/sys/bus/event_source/devices/uprobe/type").read_text())
    hits = {False: 0, True: 0}
    with contextlib.ExitStack() as cleanup:
        counters = []
        for path, offset, stepped in sites:
            name = ctypes.create_string_buffer(os.fsencode(path))
            counters.append((_perf_open(worker, kind, 0, 0, ctypes.addressof(name), offset), stepped))
            cleanup.callback(os.close, counters[-1][0])
        send()
        for fd, stepped in counters:
            hits[stepped] += int.from_bytes(os.read(fd, 8), "little")
    return hits[True] / max(1, sum(hits.values()))


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """Has the kernel count and time each run of each program. Unlike the sysctl, this ends with us."""
    fd = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    if fd < 0:
        raise StackError(f"cannot switch BPF's statistics on: {os.strerror(-fd)}")
    try:
        yield
    finally:
        os.close(fd)
