"""--native-probe: a function's calls as a service's requests."""

from profiles import having

from bench.stack import Collector


def start(stack, build, spawn, function="handle"):
    process = spawn(build(), "serve")
    collector = stack.start(Collector, pids=[process.pid], flags=["--native-probe", f"toil:{function}"])
    return process, collector


def call(process, times, work_ms=0):
    process.stdin.write(f"{times} {work_ms}\n".encode())
    assert process.stdout.readline() == b"done\n"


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
