"""The simple and extended query protocols: which message gets which answer."""

import struct
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from starlode.server.dialect.statements import Statement, split
from starlode.server.errors import FatalError, SqlError, State, as_sql_error
from starlode.server.limits import MAX_MESSAGE, Limits
from starlode.server.parameters import parameter_sql
from starlode.server.portal import Portal
from starlode.server.session import Session
from starlode.server.types import Column
from starlode.server.wire import Disconnected, Fields, Wire, counted, texts

_QUERY, _SYNC, _TERMINATE = b"Q", b"S", b"X"
_LEFT_OVER_FROM_COPY = (b"d", b"c", b"f")

T = TypeVar("T")


class Conversation:
    def __init__(self, wire: Wire, session: Session, limits: Limits) -> None:
        self._wire, self._session, self._limits = wire, session, limits
        self._reported: dict[str, str] = {}
        self._is_skipping = False  # after an error in the extended protocol, until the next Sync
        self._handlers: dict[bytes, Callable[[Fields], None]] = {
            b"Q": self._query,
            b"P": self._parse,
            b"B": self._bind,
            b"D": self._describe,
            b"E": self._execute,
            b"C": self._close,
            b"H": lambda _: wire.flush(),
        }

    def run(self) -> None:
        self._wire.send(b"R", bytes(4))
        self._wire.send(b"K", self._session.key)
        self._ready()
        while (message := self._receive())[0] != _TERMINATE:
            kind, fields = message
            if kind not in (*self._handlers, _SYNC, *_LEFT_OVER_FROM_COPY):
                raise FatalError(State.PROTOCOL_VIOLATION, f"invalid frontend message type {kind[0]}")
            if kind == _SYNC:
                self._ready()
            elif kind in self._handlers and not self._is_skipping:
                self._handle(kind, fields)

    def _receive(self) -> tuple[bytes, Fields]:
        seconds = self._limits.idle_transaction_seconds
        deadline = time.monotonic() + seconds if self._session.holds_snapshot else None
        try:
            return self._wire.receive(MAX_MESSAGE, deadline)
        except Disconnected:
            if self._session.activity.ended:
                raise self._session.activity.ended from None
            if deadline and time.monotonic() >= deadline:
                message = "terminating connection due to idle-in-transaction timeout"
                raise FatalError(State.IDLE_IN_TRANSACTION_SESSION_TIMEOUT, message) from None
            raise

    def _handle(self, kind: bytes, fields: Fields) -> None:
        try:
            self._handlers[kind](fields)
        except (Disconnected, FatalError):
            raise
        except Exception as error:
            self._session.fail()
            self._wire.report(as_sql_error(error))
            self._is_skipping = True
            if kind != _QUERY:
                self._wire.flush()
        if kind == _QUERY:
            self._ready()

    def _ready(self) -> None:
        self._is_skipping = False
        status = self._session.synchronise()
        for name, value in self._session.settings.reported().items():
            if self._reported.get(name) != value:
                self._reported[name] = value
                self._wire.send(b"S", texts(name, value))
        self._wire.send(b"Z", status)
        self._wire.flush()

    def _query(self, fields: Fields) -> None:
        text = fields.text()
        fields.end()
        for statement in split(text) or [Statement.empty()]:
            with self._session.running():
                portal = self._session.bind("", statement, (), ())
                if columns := self._session.columns_of(portal):
                    self._send_columns(columns, portal.formats)
                self._send_rows(portal, None)

    def _parse(self, fields: Fields) -> None:
        name, text = fields.text(), fields.text()
        types = _listed(fields, fields.integer)
        fields.end()
        statement, *more = split(text) or [Statement.empty()]
        if more:
            raise SqlError(State.SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement")
        with self._session.running():
            self._session.prepare(name, statement, types)
        self._wire.send(b"1")

    def _bind(self, fields: Fields) -> None:
        name, prepared = fields.text(), self._session.prepared(fields.text())
        formats, values = _listed(fields, fields.count), _listed(fields, fields.value)
        result_formats = _listed(fields, fields.count)
        fields.end()
        if len(values) != len(prepared.types):
            message = f"bind message supplies {len(values)} parameters, but the statement requires "
            raise SqlError(State.PROTOCOL_VIOLATION, f"{message}{len(prepared.types)}")
        given = zip(prepared.types, values, _are_binary(formats, len(values)), strict=True)
        arguments = [parameter_sql(*parameter) for parameter in given]
        with self._session.running():
            self._session.bind(name, prepared.statement, arguments, result_formats, prepared.described)
        self._wire.send(b"2")

    def _describe(self, fields: Fields) -> None:
        is_statement, name = _target(fields)
        formats: Sequence[int] = ()
        with self._session.running():
            if is_statement:
                prepared = self._session.prepared(name)
                columns = self._session.describe(prepared)
                self._wire.send(b"t", counted(struct.pack("!i", type.oid) for type in prepared.types))
            else:
                portal = self._session.portal(name)
                columns, formats = self._session.columns_of(portal), portal.formats
        if columns:
            self._send_columns(columns, formats)
        else:
            self._wire.send(b"n")

    def _execute(self, fields: Fields) -> None:
        name, most = fields.text(), fields.integer()
        fields.end()
        with self._session.running():
            self._send_rows(self._session.portal(name), most if most > 0 else None)

    def _close(self, fields: Fields) -> None:
        is_statement, name = _target(fields)
        (self._session.statements if is_statement else self._session.portals).pop(name, None)
        self._wire.send(b"3")

    def _send_columns(self, columns: Sequence[Column], formats: Sequence[int]) -> None:
        described = (
            texts(column.name)
            + struct.pack("!IhIhih", 0, 0, column.type.oid, column.type.size, column.modifier, is_binary)
            for column, is_binary in zip(columns, _are_binary(formats, len(columns)), strict=True)
        )
        self._wire.send(b"T", counted(described))

    def _send_rows(self, portal: Portal, most: int | None) -> None:
        if not portal.statement.words:
            self._wire.send(b"I")
            return
        outcome, sent = self._session.execute(portal), 0
        if outcome.warning:
            self._wire.report(outcome.warning, "WARNING")
        if outcome.rows:
            formats = _are_binary(portal.formats, len(outcome.rows.columns))
            wanted = min((count for count in (most, portal.remaining) if count is not None), default=None)
            for count, messages in outcome.rows.messages(wanted, formats, self._session.activity):
                sent += count
                if outcome.is_shown:
                    self._wire.write(messages)
            if portal.remaining is not None:
                portal.remaining -= sent
        if sent == most:
            self._wire.send(b"s")
        else:
            self._wire.send(b"C", texts(outcome.tag.format(sent)))


def _listed(fields: Fields, read: Callable[[], T]) -> list[T]:
    return [read() for _ in range(fields.count())]


def _target(fields: Fields) -> tuple[bool, str]:
    """Whether a Describe or Close is for a statement and not a portal, and its name."""
    kind, name = fields.take(1), fields.text()
    fields.end()
    if kind not in b"SP":
        raise SqlError(State.PROTOCOL_VIOLATION, f"invalid message subtype {kind[0]}")
    return kind == b"S", name


def _are_binary(formats: Sequence[int], count: int) -> list[bool]:
    """No format means text throughout, and one format is that of all."""
    if len(formats) not in (0, 1, count) or not set(formats) <= {0, 1}:
        raise SqlError(State.PROTOCOL_VIOLATION, f"the format codes do not fit {count} values")
    return [bool(code) for code in (formats if len(formats) > 1 else [*formats, 0][:1] * count)]
