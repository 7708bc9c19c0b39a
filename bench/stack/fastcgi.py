"""Requests sent straight to php-fpm, several times faster than through nginx."""

import socket
import struct
from typing import Sequence

from .service import TIMEOUT_S, StackError
from .site import Site

BEGIN_REQUEST, END_REQUEST, PARAMS, STDIN = 1, 3, 4, 5
RESPONDER_THAT_STAYS_CONNECTED = struct.pack(">HB5x", 1, 1)
HEADER = struct.Struct(">BBHHBx")
LONG_LENGTH = 1 << 31

# Few enough for their answers to fit in the socket's buffer.
BATCH = 50


def _record(kind: int, content: bytes = b"") -> bytes:
    return HEADER.pack(1, kind, 1, len(content), 0) + content


def _request(script: bytes, uri: bytes) -> bytes:
    variables = {
        b"REQUEST_METHOD": b"GET",
        b"SCRIPT_FILENAME": script,
        b"REQUEST_URI": uri,
        b"QUERY_STRING": uri.partition(b"?")[2],
    }
    pairs = b"".join(
        struct.pack(">BI", len(name), LONG_LENGTH | len(value)) + name + value
        for name, value in variables.items()
    )
    opening = _record(BEGIN_REQUEST, RESPONDER_THAT_STAYS_CONNECTED)
    return opening + _record(PARAMS, pairs) + _record(PARAMS) + _record(STDIN)


def flood(site: Site, uris: Sequence[bytes], file: str = "index.php") -> None:
    """Has that script answer each, in one worker."""
    script = bytes(site.root / file)
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
        connection.settimeout(TIMEOUT_S)
        connection.connect(site.fpm.address)
        for start in range(0, len(uris), BATCH):
            requests = [_request(script, uri) for uri in uris[start:start + BATCH]]
            connection.sendall(b"".join(requests))
            unanswered = len(requests)
            while unanswered:
                if not (header := answers.read(HEADER.size)):
                    raise StackError("php-fpm closed the connection")
                _, kind, _, length, padding = HEADER.unpack(header)
                answers.read(length + padding)
                unanswered -= kind == END_REQUEST
