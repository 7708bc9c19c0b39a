"""A process that passes for PHP and is full of nonsense harms neither the collector nor its neighbours."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from faults import answer_of

from bench.stack import Collector, fetch, wait_until
from bench.stack.processes import peak_resident_bytes
from bench.stack.service import run

SCENES = ["cycle", "generators", "wild", "lengths", "noise", "novelty"]
REAL_REQUESTS = 300
# The names of `novelty` alone are over 150 MB. This tells a cap from none; the targets are the benchmark's.
GROWTH_BYTES_MAX = 90 << 20
ROUTES = ["targets", "live", "status", "endpoints", "requests", "errors", "findings", "pools", "timeseries"]


@pytest.fixture
def pretender(stack):
    program = stack.folder("pretender") / "php-fpm"
    includes = run(["php-config8.2", "--includes"]).split()
    source = Path(__file__).with_name("pretender.c")
    run(["gcc", "-D_GNU_SOURCE", "-rdynamic", *includes, "-o", program, source])
    command = [program, "-" * 64]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process


def play(pretender, scene):
    pretender.stdin.write(f"/{scene}\n".encode())
    assert pretender.stdout.readline() == b"ready\n"


def stacks_of(api, scene):
    """Innermost function first."""
    return [stack[::-1] for stack in api.stacks(kind="wall", service="pretender", endpoint=f"GET /{scene}")]


def is_named_again(pretender, api):
    play(pretender, "latecomer")
    return any("latecomer" in stack for stack in stacks_of(api, "latecomer"))


def test_a_pretender_harms_nothing(stack, serve, pretender):
    site = serve()
    collector = stack.start(Collector, pids=[os.getpid()])
    api = collector.api
    api.wait_for_target("pretender", state="ok", workers=1)
    before_bytes = peak_resident_bytes(collector.pid)

    for scene in SCENES[:-1] * 5:
        play(pretender, scene)
    api.wait_for_requests(5 * len(SCENES[:-1]), service="pretender")
    with ThreadPoolExecutor() as executor:
        novelty = executor.submit(play, pretender, "novelty")
        assert site.get_all(["/real"] * REAL_REQUESTS) == {200: REAL_REQUESTS}
        wait_until(lambda: answer_of(api, "live"), "live requests")
        novelty.result()
    api.wait_for_rows("endpoints", endpoint="GET /novelty")
    api.wait_for_requests(REAL_REQUESTS, service="www")

    assert api.endpoint_counts(service="www") == {"GET /real": REAL_REQUESTS}
    assert peak_resident_bytes(collector.pid) - before_bytes < GROWTH_BYTES_MAX

    assert ("head", "tail") * 256 + ("[truncated]",) in stacks_of(api, "cycle")
    assert any({"yielder", "own_parent", "[truncated]"} == set(each) for each in stacks_of(api, "generators"))
    assert ("reckless", *["[unknown]"] * 4, "reckless", "[unknown]") in stacks_of(api, "wild")
    assert any(each[0] == "braggart" and len(each) == 5 for each in stacks_of(api, "lengths"))
    assert any(each[0] == "noisy" for each in stacks_of(api, "noise"))

    # What was refused for want of memory is named once there is room again.
    assert api.losses()["names_full"]
    wait_until(lambda: is_named_again(pretender, api), "names to be taken again")

    # Each is decoded as strict UTF-8 and JSON.
    for route in ROUTES:
        wait_until(lambda: answer_of(api, route), route)
    for scene in SCENES[:-1]:
        scope = {"service": "pretender", "endpoint": f"GET /{scene}"}
        api.request(api.rows("requests", **scope)[0]["id"])
        for form in ("json", "speedscope"):
            api.get("profile", kind="wall", format=form, **scope)
    assert "\x1b" not in fetch(api.port, "/metrics").text + collector.log
    assert "HTTP process has ended" not in collector.log

    collector.stop()
    pretender.stdin.close()
    assert (collector.process.returncode, pretender.wait()) == (0, 0)
