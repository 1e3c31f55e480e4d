"""A statement with its arguments, and the rows that it has still to give."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from starlode.server.activity import Activity
from starlode.server.dialect.statements import Statement
from starlode.server.encoding import data_rows
from starlode.server.errors import SqlError
from starlode.server.types import TEXT, Column, Type
from starlode.warehouse.connection import Connection

BATCH_ROWS = 8192


class Rows:
    """A result, read from DuckDB no faster than the client takes it."""

    def __init__(
        self,
        columns: Sequence[Column],
        batches: Iterable[pa.RecordBatch],
        time_zone: str = "UTC",
        connection: Connection | None = None,
    ) -> None:
        self.columns = tuple(columns)
        self._batches = iter(batches)
        self._time_zone, self._connection = time_zone, connection
        self._left: pa.RecordBatch | None = None

    @classmethod
    def of(cls, names: Sequence[str], rows: Sequence[Sequence[str]]) -> "Rows":
        batch = pa.record_batch([pa.array(values) for values in zip(*rows, strict=True)], names=list(names))
        return cls([Column(name, TEXT) for name in names], [batch])

    def messages(
        self, most: int | None, are_binary: Sequence[bool], activity: Activity
    ) -> Iterator[tuple[int, memoryview]]:
        """The next rows, up to `most`: some at a time, as their number and their messages."""
        if self._connection:
            activity.watch(self._connection)
        while most != 0 and (batch := self._left or next(self._batches, None)) is not None:
            activity.check()
            count = min(len(batch), most or len(batch))
            self._left, most = batch.slice(count), most and most - count
            if count:
                yield count, data_rows(batch.slice(0, count), self.columns, are_binary, self._time_zone)


@dataclass(frozen=True)
class Outcome:
    tag: str  # {} stands for the number of rows
    rows: Rows | None = None
    warning: SqlError | None = None
    is_shown: bool = True  # MOVE passes over its rows


@dataclass
class Prepared:
    statement: Statement
    types: tuple[Type, ...]
    described: tuple[Column, ...] | None = None  # a client that was told these will not ask again


@dataclass
class Portal:
    statement: Statement
    arguments: Sequence[str]  # as SQL
    formats: Sequence[int]
    described: tuple[Column, ...] | None = None
    outcome: Outcome | None = None  # once it has been started
    remaining: int | None = None  # of the rows that a FETCH asks for
    outlasts_transaction: bool = False
