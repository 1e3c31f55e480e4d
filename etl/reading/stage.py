"""Scanning all parts into one table, in which a row's position gives its number in its file."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import duckdb

from starlode.etl.reading.batch import FILE, ROW
from starlode.etl.reading.cells import composed, is_among, present
from starlode.etl.reading.columns import Slot
from starlode.etl.reading.grids import IRREGULAR, typed_scan
from starlode.etl.reading.parts import Field, Part, Scan
from starlode.etl.reading.pinned import FLOAT, TEXT, key
from starlode.etl.reading.plain import MISFIT, Plain, guess_plain
from starlode.etl.reading.proof import Unproved, can_prove, proving
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.connection import reason
from starlode.warehouse.model.sources import Source
from starlode.warehouse.quoting import file_pattern, literal

_WIDE = 64  # columns
_RETRIES = 2  # each scans the files again, with one column fewer taken for plain


class IrregularRow(Exception):
    """A delimited file that started well has a row that DuckDB cannot read in place."""


@dataclass(frozen=True)
class Staged:
    """Rows before their types are decided."""

    workspace: Workspace
    source: Source
    parts: Sequence[Part]
    labels: Sequence[str]  # how messages name each file
    slots: Sequence[Slot]
    table: str
    relation: str  # the rows of `table` that count: each slot's column, FILE and ROW
    last_rows: Mapping[int, int]  # by file
    glance: bool = False  # only the first rows are here, so nothing can be called ambiguous

    def row(self, values: str, where: str = "true") -> tuple[Any, ...]:
        return self.workspace.row(f"SELECT {values} FROM {self.relation} WHERE {where}")

    def rows_of(self, slot: Slot) -> str:
        """The rows with `slot`, FILE and ROW.

        DuckDB binds all of a table's columns for each statement, which would make a statement for each column
        quadratic. So a wide table is copied in slices, as they are needed.
        """
        if len(self.slots) <= _WIDE or self.workspace.engine.has_cluster:
            return self.relation
        if slot.sql not in self._slices:
            start = self.slots.index(slot) // _WIDE * _WIDE
            names = [near.sql for near in self.slots[start : start + _WIDE]]
            table = self.workspace.table(f"SELECT {', '.join(names)}, {FILE}, {ROW} FROM {self.relation}")
            self._slices.update(dict.fromkeys(names, table))
        return self._slices[slot.sql]

    def drop_slices(self) -> None:
        for table in set(self._slices.values()):
            self.workspace.drop(table)
        self._slices.clear()

    @cached_property
    def _slices(self) -> dict[str, str]:
        return {}

    def distinct(self, slot: Slot) -> str:
        """A table of a column's distinct `text`, each trimmed as `v` and counted as `n`, without gaps."""
        counts = self.workspace.engine.local(
            f"SELECT {slot.sql} AS text, count(*) AS n FROM {self.rows_of(slot)} GROUP BY {slot.sql}"
        )
        return self.workspace.table(
            f"FROM (SELECT {present('text')} AS v, text, n FROM ({counts})) WHERE v IS NOT NULL"
        )

    def first(self, values: str, count: int, rows: str | None = None) -> list[tuple[Any, ...]]:
        """The `values` of the first rows, or of the first of `rows`."""
        order = f" ORDER BY {FILE}, {ROW}" if self.workspace.engine.has_cluster else ""
        return self.workspace.rows(f"SELECT {values} FROM {rows or self.relation}{order} LIMIT {count}")

    def where(self, slot: Slot, condition: str, value: str) -> str:
        """The rows whose slot meets `condition`, each with a `value` made from it."""
        values = {"meets": condition, "value": value}
        rows = self.workspace.engine.extended(f"FROM {self.rows_of(slot)}", [slot.sql], values)
        return f"(FROM ({rows}) WHERE meets)"

    def example(self, slot: Slot, value: str, where: str) -> tuple[str, str]:
        """The place and the `value` of the first row whose slot meets a condition."""
        [(file, row, text)] = self.first(f"{FILE}, {ROW}, value", 1, self.where(slot, where, value))
        return f"{self.labels[file]}, row {row}", text


def stage(
    workspace: Workspace,
    source: Source,
    parts: Sequence[Part],
    labels: Sequence[str],
    slots: Sequence[Slot],
    limit: int | None,
) -> Staged:
    plain = guess_plain(slots, parts, source)
    retries = _RETRIES
    may_prove = not (limit or source.nulls)
    while True:
        try:
            table = _scan_all(workspace, source, parts, slots, plain, limit, may_prove=may_prove)
            break
        except Unproved:
            may_prove = False
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            if IRREGULAR in str(error) or re.search("CSV (Error|Parser)", str(error)):
                raise IrregularRow(reason(error)) from error
            if not plain:
                raise
            misfit = re.search(rf"{MISFIT}(\w+)", str(error))
            plain = {name: plain[name] for name in plain if misfit and retries and name != misfit[1]}
            retries -= 1
    slots = [
        replace(slot, type=plain[slot.sql].type, guessed=True) if slot.sql in plain else slot
        for slot in slots
    ]
    shifts, last_rows = [0] * len(parts), {}
    ranges = (
        f"SELECT {FILE}, min(rowid), max(CASE WHEN NOT _blank THEN rowid END) FROM {table} GROUP BY {FILE}"
    )
    for file, first, last in workspace.rows(ranges):
        shifts[file] = parts[file].first_row - first
        if last is not None:
            last_rows[file] = last + shifts[file]
    shift = f"{literal(shifts)}[{FILE} + 1]" if len(parts) > 1 else str(sum(shifts))
    relation = workspace.view(
        f"SELECT * EXCLUDE (_blank), rowid + {shift} AS {ROW} FROM {table} WHERE NOT _blank"
    )
    return Staged(
        workspace, source, parts, labels, slots, table, relation, last_rows, glance=limit is not None
    )


def as_text(sql: str, type_: str | None) -> str:
    if type_ in (None, TEXT):
        return sql
    text = f"CAST({sql} AS {TEXT})"
    return rf"regexp_replace({text}, '\.0$', '')" if type_ == FLOAT else text


def by_scan(parts: Sequence[Part]) -> dict[Scan, dict[int, Part]]:
    """The parts that each scan reads, by their position."""
    groups: dict[Scan, dict[int, Part]] = {}
    for index, part in enumerate(parts):
        if part.scan:
            groups.setdefault(part.scan, {})[index] = part
    return groups


def fields_of(scan: Scan, slots: Sequence[Slot]) -> list[Field | None]:
    """Each slot's field, if the scan has it."""
    fields = {key(field.name): field for field in scan.fields}
    return [fields.get(key(slot.name)) for slot in slots]


def value_of(
    field: Field, slot: Slot, source: Source, among: Callable[[str, Iterable[str]], str] = is_among
) -> str:
    text = as_text(field.sql, field.type)
    value = text if slot.type is None else field.sql
    if not source.nulls:
        return value
    return f"CASE WHEN NOT {among(f'trim({text})', source.nulls)} THEN {value} END"


def _scan_all(
    workspace: Workspace,
    source: Source,
    parts: Sequence[Part],
    slots: Sequence[Slot],
    plain: Mapping[str, Plain],
    limit: int | None,
    *,
    may_prove: bool,
) -> str:
    types = [
        f"{slot.sql} {plain[slot.sql].type if slot.sql in plain else slot.type or TEXT}" for slot in slots
    ]
    table = workspace.empty_table(", ".join([*types, f"{FILE} INTEGER", "_blank BOOLEAN"]))

    def insert(select: str) -> None:
        workspace.connection.execute(f"INSERT INTO {table} {select}{f' LIMIT {limit}' if limit else ''}")

    try:
        with _in_order(workspace):
            for scan, files in by_scan(parts).items():
                paths = [part.path for part in files.values()]
                typed = {
                    scan.fields.index(field): plain[slot.sql]
                    for slot, field in zip(slots, fields_of(scan, slots), strict=True)
                    if field and slot.sql in plain
                }
                if may_prove and typed and (grid := scan.grid) and can_prove(grid, paths):
                    converting = typed_scan(scan, grid, {at: kind.type for at, kind in typed.items()})
                    with proving(workspace.connection, grid, paths, typed):
                        insert(_select(converting, files, source, slots, plain, converted=True))
                else:
                    insert(_select(scan, files, source, slots, plain))
    except (duckdb.Error, Unproved):
        workspace.drop(table)
        raise
    return table


def _select(
    scan: Scan,
    parts: Mapping[int, Part],
    source: Source,
    slots: Sequence[Slot],
    plain: Mapping[str, Plain],
    *,
    converted: bool = False,
) -> str:
    values = []
    for slot, field in zip(slots, fields_of(scan, slots), strict=True):
        value = value_of(field, slot, source) if field else "NULL"
        if field and slot.sql in plain:
            value = value if converted else plain[slot.sql].convert(value, slot)
        elif field and field.type in (None, TEXT):
            value = composed(value)
        values.append(value)
    file = str(min(parts))
    if len(parts) > 1:
        file = f"{literal(list(parts))}[CAST(file_index AS BIGINT) + 1]"
    blank = "false"
    if scan.handmade:
        cells = [field.sql for field in scan.fields]
        blank = f"CASE WHEN {scan.filled} THEN false ELSE trim(concat({', '.join(cells)})) = '' END"
    files = literal([file_pattern(part.path) for part in parts.values()])
    rows = f"SELECT {scan.shared}, {file} AS _part FROM {scan.function}({files}, {scan.options}){scan.alias}"
    return f"SELECT {', '.join([*values, '_part'])}, {blank} FROM ({rows})"


@contextmanager
def _in_order(workspace: Workspace) -> Iterator[None]:
    if workspace.row("SELECT current_setting('preserve_insertion_order')")[0]:
        yield
        return
    workspace.connection.execute("SET preserve_insertion_order = true")
    try:
        yield
    finally:
        workspace.connection.execute("SET preserve_insertion_order = false")
