"""Debian's real servers, which have no frame pointers."""

import os
import re
from pathlib import Path

import pytest
from profiles import having, recorded_stacks, wait_for_samples

from bench.stack import Collector
from bench.stack.memcached import Memcached
from bench.stack.redis import Redis
from bench.stack.service import run

FAST = ["--hz", "499"]
CACHE = Path(os.environ.get("PHPAPM_CACHE", "build/cache")).resolve()
# Long enough for any test, and over by itself.
LOAD_S = "60"


def load_memcached(spawn, server):
    script = """
        $server = fsockopen($argv[1], (int) $argv[2]);
        for (fwrite($server, "set k 0 0 1\\r\\nv\\r\\n"); fgets($server); fgets($server), fgets($server)) {
            fwrite($server, "get k\\r\\nget k\\r\\nversion\\r\\nversion\\r\\nversion\\r\\n");
            for ($line = 0; $line < 6; $line++) fgets($server);
        }
    """
    spawn("timeout", LOAD_S, "php8.2", "-n", "-r", script, server.host, str(server.port))


def test_redis_has_whole_stacks_from_main(stack, spawn):
    redis = stack.start(Redis)
    api = stack.start(Collector, pids=[redis.pid], flags=["--native", "redis-server", *FAST]).api

    load = ["redis-benchmark", "-q", "-l", "-p", str(redis.port), "-P", "64", "-t", "set,lpush,lpop"]
    spawn("timeout", LOAD_S, *load)

    stacks = wait_for_samples(api, 300, "processCommand", service="redis-server")
    whole = having(stacks, "_start", "main", "aeMain", "processCommand")
    assert whole.total() >= 0.95 * having(stacks, "processCommand").total()
    assert having(stacks, "_start").total() >= 0.95 * stacks.total()
    [endpoint] = api.rows("endpoints")
    assert (endpoint["name"], endpoint["count"]) == ("NATIVE redis-server", 0)
    assert api.wait_for_target("redis-server")["sapi"] == "native"


def test_memcached_with_symbols_shows_drive_machine_down_to_the_kernels_sendmsg(stack, spawn):
    server = stack.start(Memcached, program=CACHE / "memcached" / "memcached")
    api = stack.start(Collector, pids=[server.pid], flags=["--native", "memcached", *FAST]).api

    load_memcached(spawn, server)

    stacks = wait_for_samples(api, 100, "sendmsg", "tcp_sendmsg_[k]")
    sending = having(stacks, "sendmsg", "tcp_sendmsg_[k]")
    assert having(sending, "worker_libevent", "drive_machine", "transmit", "sendmsg") == sending


def test_stripped_memcached_has_whole_stacks_with_honest_unnamed_frames(stack, spawn):
    server = stack.start(Memcached)
    api = stack.start(Collector, pids=[server.pid], flags=["--native", "memcached", *FAST]).api

    load_memcached(spawn, server)

    stacks = wait_for_samples(api, 100, "event_base_loop", "sendmsg")
    assert having(stacks, "[truncated]").total() <= 0.02 * stacks.total()
    tables = run(["readelf", "--debug-dump=frames,no-follow-links", "/usr/bin/memcached"])
    starts = {f"memcached+{int(start, 16):#x}" for start in re.findall(r" pc=(\w+)\.\.", tables)}
    for functions in having(stacks, "event_base_loop", "sendmsg"):
        between = functions[functions.index("event_base_loop") + 1:functions.index("sendmsg")]
        own = [function for function in between if not function.startswith(("libevent", "event_"))]
        assert own and set(own) <= starts


@pytest.mark.parametrize(
    "work, php_function, native",
    [
        ("regex", "preg_match", "pcre2_match"),
        ("garbage", "make_garbage", "zend_gc_collect_cycles"),
        ("compiler", "compile", "compile_string"),
    ],
)
def test_php_frames_go_on_into_the_c_below_them(watch, work, php_function, native):
    watched = watch("--native-frames", *FAST, ini={"pcre.jit": 0})

    assert watched.site.get(f"/stacks/native.php?work={work}").status == 200

    watched.api.wait_for_requests(1)
    stacks = watched.api.stacks()
    below = [stack for stack in stacks if any(function.startswith(native) for function in stack)]
    assert sum(stacks[stack] for stack in below) > 0.2 * stacks.total()
    for functions in below:
        assert functions[0].endswith("native.php") and php_function in functions
        assert "execute_ex" not in functions


def test_what_runs_php_never_shows_below_it():
    """Once an extension observes calls, they go through a part of execute_ex that has no name."""
    code = "function work() { for ($i = 0; $i < 1e6; $i++) md5('a'); } work();"
    php = ["php8.2", "-n", "-dextension=tideways_xhprof", "-r", code]

    stacks = having(recorded_stacks(*php, flags=["--native-frames"]), "work")

    assert having(stacks, "md5", "PHP_MD5Final").total() > 10
    assert not having(stacks, "zend_execute")
