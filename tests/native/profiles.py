"""Reading profiles, as counters of stacks that have their outermost function first."""

import subprocess
import time
from collections import Counter
from pathlib import Path

from bench.stack import wait_until
from bench.stack.collector import PHPAPM

PROGRAMS = Path(__file__).parent / "programs"


def recorded_stacks(*command, within=(), flags=()):
    arguments = [*within, PHPAPM, "record", *flags, "--hz", "499", "-o", "-", "--", *command]
    folded = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    lines = (line.rpartition(" ") for line in folded.splitlines())
    return Counter({tuple(stack.split(";")): int(count) for stack, _, count in lines})


def having(stacks, *functions):
    """The stacks that have these functions, in this order."""

    def has_all(stack):
        rest = iter(stack)
        return all(function in rest for function in functions)

    return Counter({stack: count for stack, count in stacks.items() if has_all(stack)})


def wait_for_samples(api, count, *functions, **parameters):
    """The whole profile, once that many of its samples have these functions."""

    def enough():
        stacks = api.stacks(**parameters)
        if having(stacks, *functions).total() >= count:
            return stacks
        time.sleep(0.1)

    return wait_until(enough, f"{count} samples in {functions}")
