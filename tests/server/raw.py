"""A client that sends whatever bytes it is told to."""

import socket
import struct

from scramp import ScramClient

from tests.server.shop import PASSWORD
from tests.waiting import PATIENCE


def message(kind, body=b""):
    return kind + struct.pack("!I", len(body) + 4) + body


def startup(version=3 << 16):
    return message(b"", struct.pack("!I", version) + b"user\0ann\0\0")


def query(text):
    return message(b"Q", text.encode() + b"\0")


def extended(text, *values, most=0):
    arguments = b"".join(struct.pack("!I", len(value)) + value for value in values)
    return [
        message(b"P", b"\0" + text.encode() + b"\0\0\0"),
        message(b"B", b"\0\0\0\0" + struct.pack("!H", len(values)) + arguments + b"\0\0"),
        message(b"D", b"P\0"),
        message(b"E", b"\0" + struct.pack("!I", most)),
    ]


class Raw:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
        self.file = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()

    def log_in(self):
        scram = ScramClient(["SCRAM-SHA-256"], "ann", PASSWORD)
        self.send(startup())
        self.read()
        first = scram.get_client_first().encode()
        self.send(message(b"p", b"SCRAM-SHA-256\0" + struct.pack("!I", len(first)) + first))
        scram.set_server_first(self.read()[1][4:].decode())
        self.send(message(b"p", scram.get_client_final().encode()))
        assert self.answers()[-1] == "Z"
        return self

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def read(self):
        head = self.file.read(5)
        return (head[:1].decode(), self.file.read(int.from_bytes(head[1:]) - 4)) if head else None

    def answers(self, until="Z"):
        """Each message's kind, or an error's SQLSTATE, up to `until` or the end of the connection."""
        found = []
        while found[-1:] != [until] and (answer := self.read()):
            found.append(answer[1].partition(b"\0C")[2][:5].decode() if answer[0] == "E" else answer[0])
        return found
