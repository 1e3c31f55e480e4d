"""A table that `init` has read, with what is known of its columns."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from starlode.etl.drafting.dependencies import Dependencies
from starlode.etl.drafting.document import Block
from starlode.etl.drafting.kinds import Kind, kind_of
from starlode.etl.drafting.names import plain_name, singular, terms, words
from starlode.etl.drafting.profile import Profile, profile_column
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier, identifiers

_WIDE = 100  # columns; each query of a wider view would take longer to plan than to run
_serial = itertools.count()


@dataclass(eq=False)
class Column:
    name: str
    values: Profile
    kind: Kind
    origin: str  # the table that holds it, which differs from this one if it was looked up
    own_name: str  # what that table calls it

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def terms(self) -> tuple[str, ...]:
        return terms(self.own_name) or ("",)

    @property
    def title(self) -> str:
        return plain_name(words(self.own_name))


@dataclass(frozen=True)
class Link:
    """A foreign key: `columns` hold the key of the table `target`."""

    columns: tuple[str, ...]
    target: str


@dataclass(eq=False)
class Table:
    connection: Connection
    name: str  # of its source in the model
    relation: str  # has the columns _file and _row too
    rows: int
    columns: dict[str, Column]
    source: Block = field(default_factory=Block)
    comments: list[str] = field(default_factory=list)  # on its source
    warnings: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)  # what a load will stop for
    key: tuple[str, ...] = ()
    key_is_declared: bool = False
    links: list[Link] = field(default_factory=list)
    effective: str | None = None  # in a log of changes to a key's row, the column that dates each
    parent: str | None = None  # the column that holds the key of another row

    @classmethod
    def profiled(cls, connection: Connection, name: str, relation: str, types: Mapping[str, str]) -> "Table":
        if len(types) > _WIDE:
            relation = _store(connection, f"FROM {relation}")
        [(rows,)] = connection.execute(f"SELECT count(*) FROM {relation}").fetchall()
        columns = {}
        for column, kind in types.items():
            values = profile_column(connection, relation, rows, column, kind)
            columns[column] = Column(column, values, kind_of(column, values), name, column)
        return cls(connection, name, relation, rows, columns)

    @property
    def noun(self) -> str:
        """What one row is."""
        return singular(self.name)

    @cached_property
    def dependencies(self) -> Dependencies:
        profiles = {name: column.values for name, column in self.columns.items()}
        return Dependencies(self.connection, self.relation, profiles)

    def of_kind(self, kinds: Collection[Kind]) -> list[Column]:
        return [column for column in self.columns.values() if column.kind in kinds]

    def find(self, name: str) -> Column | None:
        """The column whose name has the same words."""
        return next((c for c in self.columns.values() if "".join(c.terms) == "".join(terms(name))), None)

    def follows(self, key: Column, column: Column) -> bool:
        """Whether rows with one value of `key` have one value of `column`, be it by chance."""
        dependency = self.dependencies.of(key.name).get(column.name)
        return column is key or not column.values.distinct or bool(dependency and dependency.is_exact)

    def is_settled_by(self, key: Sequence[str]) -> bool:
        """Whether rows that agree in `key` are the same throughout, as a lookup needs."""
        if len(key) == 1 and self.columns[key[0]].values.is_unique:
            return True
        keyed = f"FROM {self.relation} WHERE {identifier(key[0])} IS NOT NULL"
        keys, rows = (
            f"SELECT count(*) FROM (SELECT DISTINCT {identifiers(c)} {keyed})" for c in (key, self.columns)
        )
        return bool(self.fetch_row(f"SELECT ({keys}) = ({rows})")[0])

    def fetch_row(self, sql: str) -> tuple[Any, ...]:
        return self.connection.execute(sql).fetchall()[0]

    def derive(self, select: str, columns: Collection[Column]) -> "Table":
        """The result of `select`, which has these columns, with their values looked at afresh."""
        relation = _store(self.connection, select)
        types = {column.name: column.values.type for column in columns}
        table = Table.profiled(self.connection, self.name, relation, types)
        for column in columns:
            values = table.columns[column.name].values
            table.columns[column.name] = Column(
                column.name, values, column.kind, column.origin, column.own_name
            )
        return table


def _store(connection: Connection, select: str) -> str:
    name = f"_profiled_{next(_serial)}"
    connection.execute(f"CREATE TEMP TABLE {name} AS {select}")
    return name
