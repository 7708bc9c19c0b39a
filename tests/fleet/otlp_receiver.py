"""An OTLP/HTTP receiver on loopback. It answers as it is told, and OpenTelemetry's code decodes for it."""

import base64
import collections
import contextlib
import gzip
import json
import subprocess
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.stack import wait_until


@contextlib.contextmanager
def otlp_codec():
    """Yields codec(operation, argument): see otlp_codec.js."""
    command = ["node", Path(__file__).with_name("otlp_codec.js")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def codec(operation, argument):
            print(json.dumps([operation, argument]), file=process.stdin, flush=True)
            line = process.stdout.readline()
            assert line, "OpenTelemetry's decoder refuses the payload"
            return json.loads(line)

        yield codec


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Answer(status=0)
SILENCE = Answer(status=-1)


def refusal(status, message):
    """Its body is a google.rpc.Status, whose field 2 is the message."""
    return Answer(status, b"\x12" + bytes([len(message)]) + message.encode())


@dataclass
class Post:
    path: str
    headers: Message
    body: bytes
    answer: Answer
    time_s: float
    spans: list | None = None


def plain(attributes):
    def value_of(value):
        [(kind, content)] = value.items()
        return int(content) if kind == "intValue" else content

    values = {attribute["key"]: value_of(attribute["value"]) for attribute in attributes}
    assert len(values) == len(attributes), "a key is there twice"
    return values


def spans_in(payload):
    """With plain attributes, and each with its resource's."""
    for group in payload["resourceSpans"]:
        for span in (span for scope in group["scopeSpans"] for span in scope["spans"]):
            events = [{**event, "attributes": plain(event["attributes"])} for event in span.get("events", [])]
            resource = plain(group["resource"]["attributes"])
            yield {**span, "attributes": plain(span["attributes"]), "events": events, "resource": resource}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_request(self, *_):
        pass

    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        answer = receiver.next_answers.popleft() if receiver.next_answers else receiver.answer
        receiver.posts.append(Post(self.path, self.headers, body, answer, time.monotonic()))
        if answer is SILENCE:
            self.rfile.read()
        if answer in (SILENCE, HANG_UP):
            self.close_connection = True
            return
        self.send_response(answer.status)
        headers = {"Content-Type": self.headers["Content-Type"], "Content-Length": len(answer.body)}
        for name, value in {**headers, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)


class Receiver(ThreadingHTTPServer):
    def __init__(self, codec, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.posts = []
        self.next_answers = collections.deque()
        self.answer = Answer()  # Once those are used up.
        self._codec = codec
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def partial_success(self, rejected_spans, message):
        response = {"partialSuccess": {"rejectedSpans": rejected_spans, "errorMessage": message}}
        return Answer(body=base64.b64decode(self._codec("response", response)))

    def spans(self):
        """Of the posts that were answered with a 200."""
        accepted = [post for post in list(self.posts) if post.answer.status == 200]
        for post in accepted:
            if post.spans is None:
                payload = self._codec(post.headers["Content-Type"], base64.b64encode(post.body).decode())
                post.spans = list(spans_in(payload))
        return [span for post in accepted for span in post.spans]

    def paths(self):
        """Of the requests, in the order of their arrival."""
        return [span["attributes"]["url.path"] for span in self.spans() if "url.path" in span["attributes"]]

    def wait_for(self, path):
        """Returns the span of the request for that path, then the others of its trace."""
        wait_until(lambda: path in self.paths(), f"the trace of {path}")
        [server] = [span for span in self.spans() if span["attributes"].get("url.path") == path]
        trace = [span for span in self.spans() if span["traceId"] == server["traceId"]]
        return server, [span for span in trace if span != server]
