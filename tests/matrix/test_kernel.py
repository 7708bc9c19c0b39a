"""What each kernel gives. These run on the host's and in every guest."""

import os
import re

import pytest
from doctor import report_of

VERIFIER_LIMIT = 1_000_000


@pytest.fixture(scope="module")
def report():
    return report_of("--pid", os.getpid())


def test_the_verifier_has_a_wide_margin(report, capsys):
    with capsys.disabled():
        print(f"\n{report['checks']['kernel']['text']}: {report['checks']['programs']['text']}")

    assert 0 < report["verified_instructions"] < VERIFIER_LIMIT / 5


def test_what_an_older_kernel_lacks_is_named(report):
    release = os.uname().release
    version = tuple(map(int, re.match(r"(\d+)\.(\d+)", release).groups()))
    checks = report["checks"]

    assert release == os.environ.get("GUEST_RELEASE", release)
    assert report["works"]
    assert checks["uprobes"]["state"] == ("ok" if version >= (6, 6) else "degraded")
    assert checks["waits"]["state"] == ("ok" if version >= (5, 15) else "degraded")
    assert ("Linux 5.13" in checks["breakpoints"]["text"]) == (version < (5, 13))
