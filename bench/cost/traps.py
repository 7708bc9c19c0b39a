"""The cost of one trap of each kind, from the microbenchmark of bench/hit."""

import functools
from collections import defaultdict

from ..estimates import percentile
from ..stack import PHPAPM
from ..stack.service import run

LABELS = {
    "uprobe_emulated": "Empty uprobe, on an instruction that the kernel emulates",
    "uprobe_maps": "The same with map work: two look-ups, an update and the time",
    "uprobe_frames": "The same with map work and 20 frames, in 60 reads",
    "process_vm_readv": "Those 60 reads by process_vm_readv, with no trap",
    "uprobe_stepped": "Empty uprobe, on an instruction that it single-steps",
    "uprobe_link": "More for each other process with a uprobe on the site",
    "breakpoint": "Empty execute breakpoint",
    "watchpoint": "Empty watchpoint",
    **{f"switch_{count}": f"A switch away and back, with {count} of 4 registers" for count in range(1, 5)},
    "clock": "Empty clock sample",
    "tracepoint": "Empty raw tracepoint",
    "statistics": "What BPF's statistics add to a run",
    "statistics_booked": "The part of that which they book as run time",
}


@functools.cache
def samples_ns() -> dict[str, list[float]]:
    samples = defaultdict(list)
    for line in run([PHPAPM.with_name("bench_hit")]).splitlines():
        name, value = line.split()
        samples[name].append(float(value))
    return dict(samples)


def costs_ns() -> dict[str, float]:
    return {name: max(0, percentile(values, 50)) for name, values in samples_ns().items()}
