"""Measures the speed and the size of storage. It fails if a count is wrong, and not if a target is missed."""

import argparse
import sys
from pathlib import Path

from ..cost.targets import print_results
from ..stack import StackError, exit_on_signals
from . import fleet, replay, samples, week
from .workbench import Workbench

PARTS = {
    "replay": replay.measure, "samples": samples.measure, "week": week.measure,
    "fleet": fleet.measure_pages, "fleet-size": fleet.measure_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-store", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--recording", type=Path, required=True, help="is made if it does not exist")
    arguments = parser.parse_args()
    exit_on_signals()
    workbench = Workbench(arguments.recording)
    try:
        print_results([result for name in arguments.parts for result in PARTS[name](workbench)])
    except StackError as error:
        sys.exit(f"The benchmark failed: {error}")


if __name__ == "__main__":
    main()
