"""The rows that a query, a listing or a miner gives."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import duckdb

from starlode.warehouse.connection import Connection, connect, cursor, reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifiers, literals

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure

    from starlode.warehouse.charts.chart import Chart

ROLLED_UP = "rolled_up"
PARTIAL = "partial"
OTHER = "other"  # the last entry of `rolled_up` in a row that sums up the members left out

TextFormat = Literal["table", "csv", "json", "markdown"]


@dataclass(frozen=True)
class Field:
    """One column of a result, and how to show it.

    kind:
        level      members; an empty value is the unknown member, unless `rolled_up` names the level
        measure    a number to format
        plain      anything else
        partial    whether the cell's period is unfinished; people see a star and a footnote instead
        rolled_up  the names of the levels that the row totals, joined by ", "; "" in other rows
        position   where the row's column stands in a cross-tab, from 1; never shown
    """

    name: str
    kind: Literal["level", "measure", "plain", "partial", "rolled_up", "position"] = "plain"
    format: str | None = None  # as in the model
    across: bool = False  # a level whose members are the columns of a cross-tab


class Result:
    """Rows in a fixed order, with their fields and any notes for the reader.

    A cross-tab is held as one row a cell, ordered by the levels down the side.
    """

    charting: "Callable[[Result], Chart] | None" = None  # set by whoever knows what the rows mean

    def __init__(
        self,
        rows: "Callable[[], duckdb.DuckDBPyRelation] | pa.Table",
        fields: Sequence[Field],
        notes: Iterable[str] = (),
        *,
        started: Callable[[], duckdb.DuckDBPyRelation | Connection] | None = None,
    ) -> None:
        """`started` is a quicker way to the same rows, where they are all fetched at once."""
        self._rows = rows
        self._started = started
        self.fields = tuple(fields)
        self.notes = tuple(notes)

    @classmethod
    def of(
        cls, rows: Iterable[Sequence[object]], fields: Sequence[Field | str], notes: Iterable[str] = ()
    ) -> "Result":
        """A result of a few Python rows, each column of one type. A name stands for a plain field."""
        own = [Field(field) if isinstance(field, str) else field for field in fields]
        values = [f"({literals(row)})" for row in rows]
        table = ", ".join(values) or f"({', '.join(['NULL::VARCHAR'] * len(own))})"
        names = identifiers(field.name for field in own)
        select = f"SELECT * FROM (VALUES {table}) AS given({names}) LIMIT {len(values)}"
        return cls(lambda: cursor(_scratch()).sql(select), own, notes)

    @property
    def columns(self) -> list[str]:
        """The names of the values in each of `rows`."""
        return [field.name for field in self.fields if field.kind != "position"]

    @property
    def is_cross_tab(self) -> bool:
        return any(field.across for field in self.fields)

    def relation(self) -> duckdb.DuckDBPyRelation:
        """A column for each field. Every fetch from it runs the query again."""
        return self._rows() if callable(self._rows) else cursor(_scratch()).from_arrow(self._rows)

    def held(self) -> "Result":
        """The same result with its query run now, once for all that is then read from it."""
        same = copy(self)
        if callable(self._rows):
            with reading():
                rows = self._rows().materialize()
            same._rows, same._started = lambda: rows.select("*"), None
        return same

    def rows(self) -> list[tuple[Any, ...]]:
        """The rows as tuples of exact values; one a cell in a cross-tab."""
        with reading():
            rows = (self._started or self.relation)().fetchall()
        shown = self._shown()
        return rows if len(shown) == len(self.fields) else [tuple(row[i] for i in shown) for row in rows]

    def to_arrow(self) -> "pa.Table":
        """The rows with their exact types; one a cell in a cross-tab."""
        return self.arrow_table().select(self._shown()).rename_columns(self.columns)

    def arrow_table(self) -> "pa.Table":
        """A column for each field."""
        with reading():
            return (self._started or self._rows)().to_arrow_table() if callable(self._rows) else self._rows

    def to_pandas(self) -> "pd.DataFrame":
        """A data frame; of a cross-tab, with the levels as its index and its columns."""
        from starlode.warehouse.results.frames import data_frame

        return data_frame(self)

    def to_text(self, format: TextFormat = "table") -> str:
        """All the rows, as the command line prints them."""
        from starlode.warehouse.results.writing import text_chunks

        return b"".join(text_chunks(self, format)).decode()

    def write(self, path: str | PathLike[str], format: TextFormat | None = None) -> list[str]:
        """Write a file in the format of its suffix, whole or not at all. Returns notes about the file."""
        from starlode.warehouse.results.writing import write_file

        return write_file(self, Path(path), format)

    def chart(self) -> "Chart":
        """What the result's chart shows."""
        if self.charting is None:
            raise UsageError(
                "This result has no chart.",
                hint="Cube queries have one, and so have rules (without --per or --drill-through), "
                "why, classify, regress, cluster and forecast.",
            )
        return self.charting(self)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """The chart as a matplotlib figure. With a `path`, it is also written as .png or .svg."""
        from starlode.warehouse.charts.draw import draw, save

        figure = draw(self.chart())
        if path is not None:
            save(figure, Path(path))
        return figure

    def __repr__(self) -> str:
        from starlode.warehouse.results.terminal import preview

        return preview(self)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from starlode.warehouse.results.page import notebook_display

        return notebook_display(self)

    def _shown(self) -> list[int]:
        return [index for index, field in enumerate(self.fields) if field.kind != "position"]


@cache
def _scratch() -> Connection:
    """One database for all results that bring their own rows, since opening one takes 30 ms."""
    return connect()
