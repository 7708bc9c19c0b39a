"""A plain HTTP client: no proxy, no redirects, and every status is an answer."""

import contextlib
import http.client
import json
from dataclasses import dataclass
from typing import Any, Mapping

from .service import TIMEOUT_S


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.text)


def fetch(
    port: int, path: str, method: str = "GET", headers: Mapping[str, str] = {}, body: bytes | None = None
) -> Response:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)) as connection:
        connection.request(method, path, body, dict(headers))
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
