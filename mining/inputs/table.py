"""A pandas or Arrow table, or a file, as a source of lines. Its columns stand for levels."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.inputs.lines import Level, Lines, Query, Source
from starlode.mining.inputs.returns import is_amount_sold, warn_of_returns
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.quoting import identifier

Names = str | Sequence[str]

LIST_NUMBER = "row"  # which row of the table an element of a list came from, counting from 1


def as_list(names: Any) -> list[Any]:
    """One name or several, each once."""
    if names is None:
        return []
    return list(
        dict.fromkeys(names if isinstance(names, Iterable) and not isinstance(names, str) else [names])
    )


def texts(names: Any) -> tuple[str, ...]:
    return tuple(map(str, as_list(names)))


def source_of(data: Any) -> Source:
    """What `data` holds: a table of pandas, Arrow or a library that exports Arrow, or a file's path."""
    if isinstance(data, str | PathLike):
        from starlode.mining.inputs.files import read_table_file

        return read_table_file(Path(data))
    if isinstance(data, pa.Table) or _is_data_frame(data):
        return TableSource(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return TableSource(pa.table(data))
    if isinstance(data, Source):
        return data
    if hasattr(data, "to_arrow"):
        return source_of(data.to_arrow())
    raise UsageError(
        f"Cannot mine a {type(data).__name__}.",
        hint="Give a pandas or Arrow table, a list of baskets or a path.",
    )


@dataclass(frozen=True)
class TableSource:
    rows: Any  # an Arrow table, a pandas data frame or a `Query`
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        if isinstance(self.rows, Query):
            return list(self.rows.types)
        return list(
            map(str, self.rows.column_names if isinstance(self.rows, pa.Table) else self.rows.columns)
        )

    def column(self, name: str) -> str:
        """The column that `name` means, ignoring case and outer spaces unless that leaves a doubt."""
        columns = self.columns
        found = [column for column in columns if column == str(name)] or [
            column for column in columns if column.strip().casefold() == str(name).strip().casefold()
        ]
        if len(found) > 1:
            raise UsageError(
                f"The table has {len(found)} columns called {name!r}.", hint="Rename all but one."
            )
        if not found:
            raise UsageError(f"The table has no column {name!r}.", hint=suggest(str(name), columns))
        return found[0]

    def has_column(self, name: str) -> bool:
        return name.strip().casefold() in (column.strip().casefold() for column in self.columns)

    def with_index(self) -> "TableSource":
        """With the named parts of a data frame's index as columns."""
        if _is_data_frame(self.rows) and set(self.rows.index.names) - {None, *self.columns}:
            return replace(self, rows=self.rows.reset_index(allow_duplicates=True))
        return self

    def lines(self, names: Sequence[str], where: Sequence[str]) -> Lines:
        source = self if all(name in self.columns for name in names) else self.with_index()
        levels = {name: Level(str(name), (source.column(name),)) for name in names}
        sold = [
            column
            for column in source.columns
            if is_amount_sold(column) and source.columns.count(column) == 1
        ]
        needed = dict.fromkeys([*(level.keys[0] for level in levels.values()), *sold])
        lines = replace(source.cut(list(needed), where), levels=levels)
        return warn_of_returns(lines, {column: identifier(column) for column in sold})

    def cut(self, columns: Sequence[str], where: Sequence[str]) -> Lines:
        """The rows that meet all of `where`, with at least `columns`."""
        lines = Lines(self.select(self.columns if where else columns), {}, self.notes)
        if not where:
            return lines
        from starlode.mining.inputs.conditions import row_test

        return replace(lines, rows=lines.query.select("*", f"WHERE {row_test(lines.query, where).sql}"))

    def default_time(self, names: Sequence[str], where: Sequence[str]) -> None:
        return None

    def select(self, columns: Sequence[str]) -> pa.Table | Query:
        """At least these columns, for Arrow or DuckDB to read."""
        if isinstance(self.rows, Query):
            return self.rows
        places = [self.columns.index(column) for column in dict.fromkeys(columns)]
        if isinstance(self.rows, pa.Table):
            table = self.rows.select(places)
            # Arrow cannot yet take rows from the kind of text that Polars hands over.
            kinds = [
                field.with_type(pa.large_string()) if field.type == pa.string_view() else field
                for field in table.schema
            ]
            return table.cast(pa.schema(kinds)) if pa.string_view() in table.schema.types else table
        return pa.table({self.columns[place]: _from_pandas(self.rows.iloc[:, place]) for place in places})

    def in_memory(self) -> pa.Table:
        rows = self.select(self.columns)
        return rows.fetch() if isinstance(rows, Query) else rows

    def is_list(self, name: str) -> bool:
        if _is_data_frame(self.rows) and name in self.rows.index.names:
            return False
        column = self.column(name)
        if isinstance(self.rows, Query):
            return self.rows.types[column] == "list"
        known = (
            self.rows
            if isinstance(self.rows, pa.Table)
            else self.rows.iloc[:, self.columns.index(column)].dropna()[:1]
        )
        kind = known.schema.field(column).type if isinstance(known, pa.Table) else _from_pandas(known).type
        return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))

    def unnested(self, name: str) -> "TableSource":
        """A row for each element of the lists in a column, and one for each empty list."""
        table, column = self.in_memory(), self.column(name)
        lists = table[column].combine_chunks()
        empty = np.flatnonzero(np.asarray(pc.list_value_length(lists).fill_null(0)) == 0)
        elements = pc.list_flatten(lists)
        rows = np.concatenate(
            [np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0)), empty]
        )
        table = table.drop_columns(column).take(rows) if table.num_columns > 1 else pa.table({})
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns[column] = pa.chunked_array([elements, pa.nulls(len(empty), elements.type)])
        return replace(self, rows=pa.table(columns | {self.list_number: rows + 1}))

    @property
    def list_number(self) -> str:
        """The column that `unnested` adds."""
        name = LIST_NUMBER
        while name in map(str.casefold, self.columns):
            name += "_"
        return name


def _is_data_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _from_pandas(series: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # as when a spreadsheet's codes are some numbers, some text
        return pa.array(series.astype("string"), from_pandas=True)
