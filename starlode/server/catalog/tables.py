"""Defining the catalog's tables briefly.

Columns are listed as `name`, a sign for its type, `[]` for an array, and `=default`. Text has no sign,
`#` is an object's number or a bigint, `%` an integer, `^` a smallint, `.` a real and `?` a boolean.
Without a default a boolean is false, and anything else is empty.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from starlode.server.catalog.objects import Objects

Row = Mapping[str, object]
Rows = Callable[[Objects], Iterable[Row]]

_COLUMN = re.compile(r"(\w+)([#%^.?]?)(\[\])?(=\S*)?")
_TYPES: dict[str, tuple[str, pa.DataType, Callable[[str], object]]] = {
    "": ("VARCHAR", pa.string(), str),
    "#": ("BIGINT", pa.int64(), int),
    "%": ("INTEGER", pa.int32(), int),
    "^": ("SMALLINT", pa.int16(), int),
    ".": ("FLOAT", pa.float32(), float),
    "?": ("BOOLEAN", pa.bool_(), bool),
}


@dataclass(frozen=True)
class Table:
    columns: str
    rows: Rows

    @property
    def kinds(self) -> dict[str, str]:
        return {name: _TYPES[sign][0] + array for name, sign, array, _ in _COLUMN.findall(self.columns)}

    def filled(self, objects: Objects) -> pa.Table:
        rows, arrays = list(self.rows(objects)), {}
        for name, sign, array, default in _COLUMN.findall(self.columns):
            _, kind, read = _TYPES[sign]
            usual = read(default[1:]) if default or sign == "?" else None
            arrays[name] = pa.array([row.get(name, usual) for row in rows], pa.list_(kind) if array else kind)
        return pa.table(arrays)


class Tables(dict[str, Table]):
    """Those of one schema, by name."""

    def __init__(self, schema: str) -> None:
        super().__init__()
        self.schema = schema

    def define(self, columns: str) -> Callable[[Rows], Rows]:
        """The function gives the rows of the table of its name."""

        def add(rows: Rows) -> Rows:
            self[rows.__name__] = Table(columns, rows)
            return rows

        return add

    def single(self, **tables: str) -> None:
        """Each has one row, of its defaults."""
        self.update({name: Table(columns, lambda _: [{}]) for name, columns in tables.items()})

    def empty(self, **tables: str) -> None:
        self.update({name: Table(columns, lambda _: []) for name, columns in tables.items()})
