"""One of phpapm's two processes dies, or stands still."""

import os
import signal
import time

from faults import answer_of

from bench.stack import wait_until
from bench.stack.fastcgi import flood
from bench.stack.processes import stopped

STOP_S = 10
# Their starts alone are 32 MB, which no ring holds.
LONG_REQUESTS = 16_000
LONG_URI = b"/flood?" + b"x" * 2000


def test_the_http_process_dies_again_and_again(watch, walk):
    watched = watch()
    servers = []

    def new_server():
        status = answer_of(watched.api, "status")
        return status and status["server"]["pid"] not in servers and status["server"]["pid"]

    for ending in (signal.SIGKILL, signal.SIGABRT, signal.SIGTERM, signal.SIGKILL):
        servers.append(wait_until(new_server, "a new HTTP process"))
        os.kill(servers[-1], ending)
        watched.site.get_all(["/meanwhile"] * 25)
    server = wait_until(new_server, "a new HTTP process")

    watched.api.wait_for_requests(100)
    assert watched.api.endpoint_counts() == {"GET /meanwhile": 100}
    assert watched.collector.pids() == [watched.collector.pid, server]
    assert watched.collector.log.count("the HTTP process has ended") == len(servers)
    walk("listed", watched.api, "GET /meanwhile")


def test_what_a_stopped_collector_misses_is_counted(watch):
    watched = watch(pool={"pm.max_children": 1})
    api = watched.api
    sent = 0

    with stopped(watched.collector.pid):
        end = time.monotonic() + STOP_S
        while sent < LONG_REQUESTS or time.monotonic() < end:
            flood(watched.site, [LONG_URI] * 1000)
            sent += 1000
            time.sleep(0.3)

    def accounted_for():
        return api.endpoint_counts().total() + api.get("status")["range_losses"].get("request_lost", 0)

    wait_until(lambda: accounted_for() >= sent, "each request to be counted or lost")
    watched.site.get("/after")
    api.wait_for_rows("endpoints", endpoint="GET /after")
    assert accounted_for() == sent + 1
    assert 0 < api.losses()["request_lost"] < sent
    assert api.get("endpoints")["lossy"]
