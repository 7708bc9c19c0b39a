"""The memory of a collector: its processes, and what the kernel holds for them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..stack import Collector
from ..stack.processes import bpf_objects
from ..tables import print_table

MAPPING = re.compile(r"^(?=[0-9a-f]+-[0-9a-f]+ )", re.MULTILINE)
SIZE = re.compile(r"^(Size|Rss|Pss): +(\d+) kB", re.MULTILINE)


def sum_mappings(smaps: str) -> Counter[str]:
    """Bytes under "Pss", "Rss" and "perf". Mapped BPF maps are left out: they are counted as maps."""
    total: Counter[str] = Counter()
    for mapping in MAPPING.split(smaps)[1:]:
        sizes = {name: int(kilobytes) * 1024 for name, kilobytes in SIZE.findall(mapping)}
        title = mapping.partition("\n")[0]
        if title.endswith("[perf_event]"):
            total["perf"] += sizes["Size"]
        elif not title.endswith("bpf-map"):
            total.update(Pss=sizes["Pss"], Rss=sizes["Rss"])
    return total


@dataclass(frozen=True)
class Footprint:
    parts: dict[str, tuple[int, int]]  # Bytes by PSS and by RSS.

    @property
    def pss(self) -> int:
        return sum(pss for pss, _ in self.parts.values())

    @property
    def rss(self) -> int:
        return sum(rss for _, rss in self.parts.values())

    def print(self) -> None:
        parts = {**self.parts, "Total": (self.pss, self.rss)}
        rows = [[name, *(f"{size / 1e6:.1f}" for size in sizes)] for name, sizes in parts.items()]
        print_table(["Memory", "PSS, MB", "RSS, MB"], rows)


def footprint(collector: Collector) -> Footprint:
    own, *helpers = (sum_mappings(Path(f"/proc/{pid}/smaps").read_text()) for pid in collector.pids())
    helper = sum(helpers, Counter[str]())
    objects = bpf_objects(collector.pid)
    maps = sum(int(fields["memlock"]) for fields in objects["map"].values())
    programs = sum(int(fields["memlock"]) for fields in objects["prog"].values())
    return Footprint({
        "Collector": (own["Pss"], own["Rss"]),
        "HTTP process": (helper["Pss"], helper["Rss"]),
        "BPF maps and the ring": (maps, maps),
        "BPF programs": (programs, programs),
        "Perf buffers": (own["perf"], own["perf"]),
    })
