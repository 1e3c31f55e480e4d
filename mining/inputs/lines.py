"""The rows that a miner reads, wherever they come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import pyarrow as pa

from starlode.warehouse.connection import Connection, connect
from starlode.warehouse.quoting import identifier

if TYPE_CHECKING:
    from starlode.mining.spark.parts import Workers

FRACTIONS = {"float", "double", "decimal"}
NUMBERS = FRACTIONS | {
    f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
}

COUNT = "count"  # the measure that any rows have
_serial = count(1)


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


@dataclass(frozen=True)
class Level:
    """A level or column that the user named, as columns of the lines."""

    name: str
    keys: tuple[str, ...]  # all are empty for the unknown member
    path: tuple[str, ...] = ()  # its ancestors, which tell apart two members with one key
    label: str | None = None  # shown in place of the keys
    above: frozenset[str] = frozenset()  # the levels that it rolls up to
    is_amount: bool = False  # a fact's measure column
    format: str | None = None  # of an amount, as in the model

    @property
    def identity(self) -> tuple[str, ...]:
        return (*self.path, *self.keys)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.identity, *([self.label] if self.label else []))))


@dataclass(frozen=True)
class Query:
    """Rows that have yet to be read: by DuckDB, or by `workers` on a cluster."""

    connection: Connection
    sql: str
    workers: "Workers | None" = None

    @cached_property
    def types(self) -> dict[str, str]:
        """Each column's type, without parameters and in lower case: `decimal`, `varchar`."""
        relation = self.connection.sql(self.sql)
        return {name: kind.id for name, kind in zip(relation.columns, relation.types, strict=True)}

    @cached_property
    def sql_types(self) -> dict[str, str]:
        """Each column's type as SQL spells it: `DECIMAL(18,2)`."""
        relation = self.connection.sql(self.sql)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def select(self, columns: str, rest: str = "") -> "Query":
        """A query over these rows, which it knows as `lines`."""
        return replace(self, sql=f"SELECT {columns} FROM ({self.sql}) AS lines {rest}")

    def fetch(self) -> pa.Table:
        if self.workers:
            return self.workers.cluster.relation(self.sql).to_arrow_table()
        return self.connection.sql(self.sql).to_arrow_table()

    def share(self, table: pa.Table) -> str:
        """Let this query's connection read `table`, under the name returned."""
        name = f"_mining_{next(_serial)}"
        self.connection.register(name, table)
        return name

    def has_value(self, column: str) -> str:
        """A condition: `column` is not empty, blank or NaN."""
        name = f"lines.{identifier(column)}"
        match self.types[column]:
            case "varchar" | "enum":
                return f"coalesce(trim({name}) <> '', FALSE)"
            case "float" | "double":
                return f"coalesce(NOT isnan({name}), FALSE)"
        return f"{name} IS NOT NULL"

    def is_known(self, level: Level) -> str:
        """A condition: the row's member of `level` is not the unknown one."""
        return "(" + " OR ".join(map(self.has_value, level.keys)) + ")"


@dataclass(frozen=True)
class Lines:
    """Rows, and where in them each level that was asked for is."""

    rows: pa.Table | Query
    levels: Mapping[str, Level]
    notes: tuple[str, ...] = ()

    @cached_property
    def query(self) -> Query:
        if isinstance(self.rows, Query):
            return self.rows
        connection = connect()
        connection.register("_mining_rows", self.rows)
        return Query(connection, "SELECT * FROM _mining_rows")


@runtime_checkable
class Source(Protocol):
    """Where lines come from: a table or the warehouse."""

    def lines(self, names: Sequence[str], where: Sequence[str]) -> Lines:
        """The rows that meet all of `where`, with the levels and measure columns called `names`."""

    def default_time(self, names: Sequence[str], where: Sequence[str]) -> str | None:
        """The level that orders the lines with `names`; None if they have an order of their own."""
