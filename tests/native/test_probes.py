"""--native-probe: a function's calls as a service's requests."""

import pytest
from profiles import PROGRAMS, having

from bench.stack import Collector
from bench.stack.service import run


def start(stack, build, spawn, function="handle"):
    process = spawn(build(), "serve")
    collector = stack.start(Collector, pids=[process.pid], flags=["--native-probe", f"toil:{function}"])
    return process, collector


@pytest.fixture
def awkward(stack, spawn, tmp_path):
    """programs/awkward.c and its collector, once handle() is timed."""
    run(["gcc", "-O2", "-fno-ipa-cp-clone", "-pthread", "-o", tmp_path / "awkward", PROGRAMS / "awkward.c"])
    process = spawn(tmp_path / "awkward")
    collector = stack.start(Collector, pids=[process.pid], flags=["--native-probe", "awkward:handle"])
    collector.api.wait_for_target("awkward", request_timing=True)
    return process, collector


def tell(process, line):
    process.stdin.write(f"{line}\n".encode())
    assert process.stdout.readline() == b"done\n"


def call(process, times, work_ms=0):
    tell(process, f"{times} {work_ms}")


def code_is_as_on_disk(process):
    with open(f"/proc/{process.pid}/maps") as maps:
        addresses, _, offset, *_ = next(line.split() for line in maps if " r-xp " in line)
    start_at, end_at = (int(address, 16) for address in addresses.split("-"))
    with open(f"/proc/{process.pid}/mem", "rb") as memory, open(process.args[0], "rb") as file:
        memory.seek(start_at)
        file.seek(int(offset, 16))
        return memory.read(end_at - start_at) == file.read(end_at - start_at)


def test_outermost_calls_are_counted_and_timed_through_a_tail_call(stack, build, spawn):
    process, collector = start(stack, build, spawn)
    api = collector.api
    api.wait_for_target("toil", request_timing=True)

    call(process, 200)
    call(process, 3, work_ms=60)

    api.wait_for_requests(203)
    assert api.endpoint_counts()["CALL handle"] == 203 and api.losses() == {}
    slow = [request for request in api.rows("requests") if request["time_us"]["cpu"] > 30_000]
    assert len(slow) == 3
    for request in slow:
        assert request["time_us"]["sleep"] >= 60_000 and request["outcome"] == "ok"
        assert having(api.stacks(request=request["id"]), "main", "finish", "inner").total() >= 3

    assert not code_is_as_on_disk(process)
    collector.process.kill()
    collector.process.wait()
    call(process, 10)
    assert code_is_as_on_disk(process)


def test_a_probe_that_fires_too_often_is_shed_with_a_notice(stack, build, spawn):
    process, collector = start(stack, build, spawn)
    collector.api.wait_for_target("toil", request_timing=True)

    call(process, 50_000)

    assert "shed" in collector.api.wait_for_target("toil", state="degraded")["reason"]
    assert "handle is not timed" in collector.log and collector.api.losses()["probe_shed"] == 1
    collector.wait_for(lambda: code_is_as_on_disk(process), "the probes to go")


def test_a_function_that_is_not_there_is_named(stack, build, spawn):
    process, collector = start(stack, build, spawn, function="missing")

    assert "missing is not timed" in collector.api.wait_for_target("toil", state="degraded")["reason"]
    assert code_is_as_on_disk(process)


@pytest.mark.parametrize("line", ["a 50000", "f 50000"], ids=["recursion", "shared return"])
def test_a_probe_is_also_shed_for_traps_that_time_no_call(awkward, line):
    process, collector = awkward

    tell(process, line)

    assert "shed" in collector.api.wait_for_target("awkward", state="degraded")["reason"]
    collector.wait_for(lambda: code_is_as_on_disk(process), "the probes to go")


def test_a_call_that_never_returned_does_not_swallow_deeper_ones(awkward):
    process, collector = awkward

    tell(process, "a -1")
    tell(process, "b 20")

    collector.api.wait_for_requests(20)
    assert collector.api.endpoint_counts()["CALL handle"] == 20
    assert collector.api.losses() == {"request_lost": 1}


def test_calls_are_counted_in_threads_that_come_and_go(awkward):
    process, collector = awkward

    tell(process, "t 50")

    collector.api.wait_for_requests(200)
    assert collector.api.endpoint_counts()["CALL handle"] == 200 and collector.api.losses() == {}
