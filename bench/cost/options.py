"""What every part of the benchmark is given."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    duration_s: float  # Of the measurement on WordPress. The others last in proportion.
    phpspy: Path | None
