"""The rows that a query, a listing or a miner gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import duckdb

from starlode.warehouse.connection import connect

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

ROLLED_UP = "rolled_up"


@dataclass(frozen=True)
class Field:
    """One column of a result, and how to show it.

    kind:
        level      members; an empty value is the unknown member, unless `rolled_up` names the level
        measure    a number to format
        plain      anything else
        rolled_up  the names of the levels that the row totals, joined by ", "; "" in other rows
        position   where the row's column stands in a cross-tab, from 1; never shown
    """

    name: str
    kind: Literal["level", "measure", "plain", "rolled_up", "position"] = "plain"
    format: str | None = None  # as in the model
    across: bool = False  # a level whose members are the columns of a cross-tab


class Result:
    """Rows in a fixed order, with their fields and any notes for the reader.

    A cross-tab is held as one row a cell, ordered by the levels down the side.
    """

    def __init__(
        self,
        rows: "Callable[[], duckdb.DuckDBPyRelation] | pa.Table",
        fields: Sequence[Field],
        notes: Iterable[str] = (),
    ) -> None:
        self._rows = rows
        self.fields = tuple(fields)
        self.notes = tuple(notes)

    def relation(self) -> duckdb.DuckDBPyRelation:
        return self._rows() if callable(self._rows) else connect().from_arrow(self._rows)

    def rows(self) -> list[tuple[Any, ...]]:
        return self.relation().fetchall()

    def to_arrow(self) -> "pa.Table":
        return self._rows().to_arrow_table() if callable(self._rows) else self._rows

    def to_pandas(self) -> "pd.DataFrame":
        return self.relation().df()
