"""Messages on a socket, as version 3.0 of the protocol frames them."""

import socket
import ssl
import struct
import time
from collections.abc import Iterable

from starlode.server.errors import FatalError, SqlError, State

_FLUSH_FROM = 2**16


class Disconnected(Exception):
    """The client has gone, or has kept us waiting too long."""


class Fields:
    """A message's body, read field by field."""

    def __init__(self, body: bytes) -> None:
        self._body, self._at = body, 0

    def take(self, count: int) -> bytes:
        if not 0 <= count <= len(self._body) - self._at:
            raise _malformed()
        self._at += count
        return self._body[self._at - count : self._at]

    def rest(self) -> bytes:
        return self.take(len(self._body) - self._at)

    def count(self) -> int:
        return int.from_bytes(self.take(2))

    def integer(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def value(self) -> bytes | None:
        length = self.integer()
        return None if length == -1 else self.take(length)

    def text(self) -> str:
        return decode(self.take(self._body.find(b"\0", self._at) + 1 - self._at or -1)[:-1])

    def end(self) -> None:
        if self._at != len(self._body):
            raise _malformed()


def _malformed() -> SqlError:
    return SqlError(State.PROTOCOL_VIOLATION, "invalid message format")


def decode(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return data.decode()
    except UnicodeDecodeError:
        pass
    raise SqlError(State.CHARACTER_NOT_IN_REPERTOIRE, 'invalid byte sequence for encoding "UTF8"')


def texts(*values: str) -> bytes:
    return b"".join(value.replace("\0", " ").encode(errors="replace") + b"\0" for value in values)


def counted(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return len(listed).to_bytes(2) + b"".join(listed)


class Wire:
    """One connection. What is sent is gathered until `flush`, or until there is much of it."""

    def __init__(self, connection: socket.socket, stalled_seconds: float) -> None:
        self.socket = connection
        self._stalled_seconds = stalled_seconds
        self._received = bytearray()
        self._pending = bytearray()

    @property
    def is_encrypted(self) -> bool:
        return isinstance(self.socket, ssl.SSLSocket)

    def encrypt(self, context: ssl.SSLContext, deadline: float) -> None:
        if self._received:  # it would pass for what came through the tunnel
            raise FatalError(State.PROTOCOL_VIOLATION, "received unencrypted data after SSL request")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        try:
            self._wait_until(deadline)
            self.socket.do_handshake()
        except OSError:
            raise Disconnected from None

    def receive(self, limit: int, deadline: float | None) -> tuple[bytes, Fields]:
        """The next message's kind and body. Once it has begun, it has to come whole in good time."""
        kind = self._take(1, deadline)
        return kind, self.receive_body(limit, deadline)

    def receive_body(self, limit: int, deadline: float | None) -> Fields:
        deadline = min(deadline or float("inf"), time.monotonic() + self._stalled_seconds)
        length = int.from_bytes(self._take(4, deadline)) - 4
        if length < 0:
            raise FatalError(State.PROTOCOL_VIOLATION, "invalid message length")
        if length > limit:
            raise FatalError(State.PROGRAM_LIMIT_EXCEEDED, f"A message may have at most {limit:,} bytes.")
        return Fields(self._take(length, deadline))

    def send(self, kind: bytes, body: bytes = b"") -> None:
        self.write(struct.pack("!cI", kind, len(body) + 4) + body)

    def report(self, error: SqlError, severity: str = "ERROR") -> None:
        fields = [f"S{severity}", f"V{severity}", f"C{error.state}", f"M{error.message}"]
        hint = [f"H{error.hint}"] if error.hint else []
        self.send(b"N" if severity == "WARNING" else b"E", texts(*fields, *hint, ""))

    def write(self, data: bytes | memoryview) -> None:
        self._pending += data
        if len(self._pending) >= _FLUSH_FROM:
            self.flush()

    def flush(self) -> None:
        pending, self._pending = self._pending, bytearray()
        try:
            self.socket.settimeout(self._stalled_seconds)
            self.socket.sendall(pending)
        except OSError:
            raise Disconnected from None

    def _take(self, count: int, deadline: float | None) -> bytes:
        while len(self._received) < count:
            try:
                self._wait_until(deadline)
                data = self.socket.recv(_FLUSH_FROM)
            except OSError:
                raise Disconnected from None
            if not data:
                raise Disconnected
            self._received += data
        taken = bytes(self._received[:count])
        del self._received[:count]
        return taken

    def _wait_until(self, deadline: float | None) -> None:
        if deadline is not None and deadline <= time.monotonic():
            raise TimeoutError
        self.socket.settimeout(None if deadline is None else max(deadline - time.monotonic(), 0.001))
