"""The exporters work inside the unit's sandbox."""

from bench.stack import REPOSITORY, start_site
from host import restart, run
from tests.fleet.otlp_receiver import Receiver


def test_a_stop_sends_the_last_request(stack):
    site = start_site(stack, stack.copy(REPOSITORY / "tests" / "e2e" / "site"))
    with Receiver(codec=None) as receiver:
        restart(OTLP_ENDPOINT=f"http://localhost:{receiver.server_port}")
        site.get("/last")

        run("systemctl", "stop", "phpapm")

        assert sum(b"GET /last" in post.body for post in receiver.posts) == 1
