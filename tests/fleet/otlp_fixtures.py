"""What the tests of the exporters share: a receiver of traces, a site that sends them, certificates."""

import contextlib

import pytest
from otlp_receiver import Receiver, otlp_codec

from bench.stack import Collector, wait_until
from bench.stack.service import run
from tests.e2e.conftest import Watched


@pytest.fixture(scope="session")
def codec():
    with otlp_codec() as codec:
        yield codec


@pytest.fixture
def receive(codec):
    """receive(tls) starts a receiver."""
    with contextlib.ExitStack() as receivers:
        yield lambda tls=None: receivers.enter_context(Receiver(codec, tls))


@pytest.fixture
def receiver(receive):
    return receive()


@pytest.fixture
def export(receiver, stack, serve):
    """export(*collector_flags, variables, **fpm_settings) is as `watch`, and sends to `receiver`."""

    def start(*flags, variables={}, **fpm_settings):
        site = serve(**fpm_settings)
        defaults = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        environment = {**defaults, **variables}
        collector = stack.start(Collector, pids=[site.fpm.pid], flags=flags, environment=environment)
        return Watched(site, collector)

    return start


def certify(folder, name):
    """A certificate that is its own authority, and its key. Only root can read them."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    run([
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
        "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate,
    ])
    certificate.chmod(0o600)
    return certificate, key


# An exporter's pauses grow to 30 s while its server is away.
RESUME_TIMEOUT_S = 90


def wait_for_export(api, **fields):
    """Returns the one export in `status` once it has these fields. True stands for any text."""

    def matching():
        [export] = api.get("status")["exports"]
        found = {key: bool(export[key]) if value is True else export[key] for key, value in fields.items()}
        return found == fields and export

    return wait_until(matching, f"an export with {fields}", RESUME_TIMEOUT_S)
