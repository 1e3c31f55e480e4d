"""One user's session: its transaction, prepared statements and portals."""

import hmac
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import duckdb
import pyarrow as pa

from starlode.server import commands
from starlode.server.activity import Activity
from starlode.server.database import Databases, ServedDatabase
from starlode.server.dialect.statements import Statement
from starlode.server.dialect.translate import Call, Translated
from starlode.server.errors import SqlError, State, log
from starlode.server.limits import MAX_PORTALS, MAX_PREPARED, MAX_PREPARED_TEXT, Limits
from starlode.server.login import Login
from starlode.server.parameters import parameter_sql
from starlode.server.portal import BATCH_ROWS, Outcome, Portal, Prepared, Rows
from starlode.server.settings import Settings
from starlode.server.transaction import Transaction
from starlode.server.types import UNKNOWN, Column, column_of, type_by_oid
from starlode.warehouse.quoting import literal


class Session:
    def __init__(self, databases: Databases, login: Login, number: int, limits: Limits) -> None:
        self._databases, self._limits = databases, limits
        self._user, self._number = login.user, number % 2**31
        self.key = self._number.to_bytes(4) + os.urandom(4)  # whoever has it may cancel a statement
        self.settings = Settings(login, databases.latest().time_zone, limits)
        self.transaction = Transaction(self.settings)
        self.activity = Activity()
        self.statements: dict[str, Prepared] = {}
        self.portals: dict[str, Portal] = {}
        self._database: ServedDatabase | None = None

    @property
    def holds_snapshot(self) -> bool:
        return self._database is not None

    @property
    def database(self) -> ServedDatabase:
        """A transaction reads the snapshot that is the latest at its first query."""
        self._database = self._database or self._databases.latest()
        return self._database

    def running(self) -> AbstractContextManager[None]:
        return self.activity.running(self.settings.statement_seconds)

    def cancel(self, key: bytes) -> None:
        if hmac.compare_digest(key, self.key):
            self.activity.stop(SqlError(State.QUERY_CANCELED, "canceling statement due to user request"))

    def fail(self) -> None:
        self.transaction.has_failed = True

    def synchronise(self) -> bytes:
        """End a transaction that no BEGIN opened. Returns the status for ReadyForQuery."""
        if self.transaction.is_open:
            return b"E" if self.transaction.has_failed else b"T"
        self.end_transaction(commit=True)
        return b"I"

    def end_transaction(self, *, commit: bool) -> bool:
        """Returns whether it was committed, which one that has failed is not."""
        self._database = None
        self.portals = {name: portal for name, portal in self.portals.items() if portal.outlasts_transaction}
        return self.transaction.end(commit=commit)

    def close(self) -> None:
        self.portals, self._database = {}, None

    def prepare(self, name: str, statement: Statement, oids: Sequence[int]) -> None:
        self._check_usable(statement)
        if name and name in self.statements:
            raise SqlError(State.DUPLICATE_PREPARED_STATEMENT, f'prepared statement "{name}" already exists')
        self.statements.pop(name, None)
        held = sum(len(prepared.statement.text) + len(key) for key, prepared in self.statements.items())
        if name and (len(self.statements) >= MAX_PREPARED or held > MAX_PREPARED_TEXT):
            raise SqlError(State.PROGRAM_LIMIT_EXCEEDED, "This session has too many prepared statements.")
        query = commands.query_in(statement)
        inferred = self.database.translate(query).parameters if query else ()
        types = [*inferred, *[UNKNOWN] * (len(oids) - len(inferred))]
        for index, oid in enumerate(oids):
            if (declared := type_by_oid(oid)) is not UNKNOWN:
                types[index] = declared
        self.statements[name] = Prepared(statement, tuple(types))

    def prepared(self, name: str) -> Prepared:
        if name not in self.statements:
            raise SqlError(State.INVALID_SQL_STATEMENT_NAME, f'prepared statement "{name}" does not exist')
        return self.statements[name]

    def bind(
        self,
        name: str,
        statement: Statement,
        arguments: Sequence[str],
        formats: Sequence[int],
        described: tuple[Column, ...] | None = None,
    ) -> Portal:
        self._check_usable(statement)
        log.debug("%s", statement.text)
        if name and name in self.portals:
            raise SqlError(State.DUPLICATE_CURSOR, f'cursor "{name}" already exists')
        if name and len(self.portals) > MAX_PORTALS:
            raise SqlError(State.PROGRAM_LIMIT_EXCEEDED, f"A session may have {MAX_PORTALS} open cursors.")
        portal = self.portals[name] = Portal(statement, arguments, formats, described)
        return portal

    def portal(self, name: str) -> Portal:
        if name not in self.portals:
            raise SqlError(State.INVALID_CURSOR_NAME, f'cursor "{name}" does not exist')
        return self.portals[name]

    def describe(self, prepared: Prepared) -> tuple[Column, ...]:
        self._check_usable(prepared.statement)
        arguments = [parameter_sql(type, None, False) for type in prepared.types]
        if prepared.statement.is_query:
            prepared.described = self._open(prepared.statement, arguments, is_trial=True).columns
            return prepared.described
        return self.columns_of(Portal(prepared.statement, arguments, ()))

    def columns_of(self, portal: Portal) -> tuple[Column, ...]:
        """No columns means no rows. Whatever gives rows does no work until they are read."""
        rows = self.execute(portal).rows if commands.gives_rows(portal.statement) else None
        return rows.columns if rows else ()

    def execute(self, portal: Portal) -> Outcome:
        self._check_usable(portal.statement)
        if portal.outcome is None and portal.statement.is_query:
            rows = self._open(portal.statement, portal.arguments)
            if portal.described and _types(portal.described) != _types(rows.columns):
                raise SqlError(State.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
            portal.outcome = Outcome("SELECT {}", rows)
        portal.outcome = portal.outcome or commands.run(self, portal)
        return portal.outcome

    def sql_of(self, translated: Translated, arguments: Sequence[str], *, is_trial: bool = False) -> str:
        if len(arguments) < len(translated.parameters):
            raise SqlError(State.UNDEFINED_PARAMETER, f"there is no parameter ${len(translated.parameters)}")
        return translated.fill(arguments, lambda call: self._answer(call, arguments, is_trial))

    def _open(self, statement: Statement, arguments: Sequence[str], *, is_trial: bool = False) -> Rows:
        translated = self.database.translate(statement)
        time_zone = self.settings.get("timezone")
        connection = self.database.connect(time_zone)
        self.activity.watch(connection)
        try:
            relation = connection.sql(self.sql_of(translated, arguments, is_trial=is_trial))
        except duckdb.BinderException:
            if not translated.as_written:
                raise
            # Either that works, or its error is in the client's own terms.
            relation = connection.sql(self.sql_of(translated.as_written, arguments, is_trial=is_trial))

        def batches() -> Iterator[pa.RecordBatch]:
            yield from relation.to_arrow_reader(BATCH_ROWS)

        columns = map(column_of, relation.columns, map(str, relation.types))
        return Rows(list(columns), batches(), time_zone, connection)

    def _answer(self, call: Call, arguments: Sequence[str], is_trial: bool) -> str:
        """The SQL of a value that depends on the session. A trial needs only its type."""
        if is_trial and call.arguments:
            return "''"
        given = [a if isinstance(a, str) else self._text_of(arguments[a]) for a in call.arguments]
        match call.function, given:
            case "pg_backend_pid", _:
                return str(self._number)
            case "current_setting", (name, *may_be_missing):
                is_missing = may_be_missing == ["true"] and not self.settings.has(name)
                return f"CAST({literal(None if is_missing else self.settings.get(name))} AS VARCHAR)"
            case "set_config", (name, value, is_local):
                self.settings.set(name, value, is_local=is_local == "true")
                return literal(self.settings.get(name))
        return literal(self._user)

    def _text_of(self, constant: str) -> str:
        [(text,)] = self.database.connect().execute(f"SELECT concat({constant})").fetchall()
        return str(text)

    def _check_usable(self, statement: Statement) -> None:
        if self.transaction.has_failed and not commands.ends_failure(statement):
            message = "current transaction is aborted, commands ignored until end of transaction block"
            raise SqlError(State.IN_FAILED_SQL_TRANSACTION, message)


def _types(columns: Sequence[Column]) -> list[int]:
    return [column.type.oid for column in columns]
