"""Runs `phpapm doctor`."""

import json
import subprocess

from bench.stack import PHPAPM


def doctor(*arguments, wrapper=()):
    return subprocess.run([*wrapper, PHPAPM, "doctor", *map(str, arguments)], capture_output=True, text=True)


def report_of(*arguments, wrapper=()):
    """Its JSON, with the checks by name."""
    result = doctor("--json", *arguments, wrapper=wrapper)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["works"] else 1)
    return {**report, "checks": {check["name"]: check for check in report["checks"]}}
