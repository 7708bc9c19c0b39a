"""A figure beside its target."""

from dataclasses import dataclass
from typing import Sequence

from ..tables import print_heading, print_table
from .footprint import Footprint


class InvalidRun(Warning):
    """The figures are still printed, but do not count."""


@dataclass(frozen=True)
class Result:
    what: str
    measured: str
    target: str
    met: bool


def share_result(what: str, share: float, most: float) -> Result:
    return Result(what, f"{share:.3%}", f"at most {most:.1%}", share <= most)


def memory_result(what: str, memory: Footprint, most_mb: int) -> Result:
    measured = f"{memory.pss / 1e6:.1f} MB by PSS ({memory.rss / 1e6:.1f} by RSS)"
    return Result(what, measured, f"at most {most_mb} MB", memory.pss <= most_mb * 1e6)


def print_results(results: Sequence[Result]) -> None:
    print_heading("Targets")
    rows = [[row.what, row.measured, row.target, "met" if row.met else "missed"] for row in results]
    print_table(["What", "Measured", "Target", "Verdict"], rows)
