"""A source's rows as one load sees them: all of them, and what has changed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from starlode.etl.lineage import LINEAGE
from starlode.etl.rows import empty, named
from starlode.etl.run import columns_of
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier, literals


@dataclass(frozen=True)
class Brought:
    """A column that a lookup brings in."""

    source: str
    column: str
    match: tuple[tuple[str, str], ...]  # own columns, each with that source's


@dataclass(frozen=True)
class Feed:
    """Each set of rows is a SELECT of `columns` and the lineage columns.

    A reader that held the previous load's rows is up to date once it has taken out `removed` and then put
    in `added`. A row that a lookup changed is in both, with its old and its new values.
    """

    columns: dict[str, str]
    rows: str
    added: str | None = None
    removed: str | None = None
    reread: tuple[int, ...] = ()  # the `_file` of earlier readings of the files that this load read again
    departed: str | None = None  # the `_id` of every row that is kept but is no longer in its file
    anew: bool = False  # any row may have changed, so readers start from `rows`
    steps: tuple[Callable[[str], str], ...] = ()  # by which `rows` come from those of the stored copy
    looked_up: dict[str, Brought] = field(default_factory=dict)

    @property
    def changed(self) -> bool:
        return bool(self.anew or self.added or self.removed)

    def through(self, step: Callable[[str], str], columns: dict[str, str]) -> "Feed":
        """The feed after a `step` that treats each row by itself."""
        added, removed = (rows and step(rows) for rows in (self.added, self.removed))
        feed = replace(self, columns=columns, rows=step(self.rows), added=added, removed=removed)
        return replace(feed, steps=(*self.steps, step), looked_up={})

    def derive(self, stored: str) -> str:
        """What `rows` would be if the stored copy had the rows `stored`."""
        for step in self.steps:
            stored = step(stored)
        return stored

    def value(self, text: str) -> str:
        return value_sql(text, self.columns)

    def types(self, connection: Connection, values: Mapping[str, str]) -> dict[str, str]:
        """The type of each of `values`, which are SQL over the columns. No file is opened for it."""
        columns = self.columns | LINEAGE
        known = {identifier(name): kind for name, kind in columns.items()}
        if all(sql in known for sql in values.values()):
            return {name: known[sql] for name, sql in values.items()}
        return columns_of(connection, f"SELECT {named(values)} FROM ({empty(columns)})")

    def flagged(self, rows: str) -> str:
        """`rows` with `_present` (still in its file) and `_again` (read there again by this load)."""
        present = f"(_id IN (SELECT _id FROM ({self.departed}))) IS NOT TRUE" if self.departed else "TRUE"
        again = f"_present AND _file IN ({literals(self.reread)})" if self.reread else "FALSE"
        return f"SELECT *, {again} AS _again FROM (SELECT *, {present} AS _present FROM ({rows}))"


def find_column(text: str, columns: Iterable[str]) -> str | None:
    wanted = text.strip().casefold()
    return next((name for name in columns if name.strip().casefold() == wanted), None)


def value_sql(text: str, columns: Iterable[str]) -> str:
    """What a model's value means: the column of that name, or else an expression."""
    column = find_column(text, columns)
    return f"({text}\n)" if column is None else identifier(column)  # the text may end in a comment
