"""A result laid out for people: totals and unknown members named, and a cross-tab's cells in place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import OTHER, Field, Result

MAX_COLUMNS = 16_384  # as in a spreadsheet
MAX_CELLS = 20_000_000

PARTIAL_MARK = "*"
_PARTIAL_NOTE = f"{PARTIAL_MARK} Partial period, compared with the same days."

Row = Sequence[Any]


class Marker(str):
    """Our word in the place of a member, which a member of that name is never taken for."""

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    __hash__ = str.__hash__


UNKNOWN = Marker("(unknown)")
TOTAL = Marker("Total")
THE_REST = Marker("Other")
COVERED = Marker("")  # a level under one that already says Total or Other


class Column(NamedTuple):
    field: Field
    members: tuple[Any, ...] = ()  # in a cross-tab, those above this column

    @property
    def is_total(self) -> bool:
        return TOTAL in self.members


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[Row]
    rolled_up: list[str] | None  # for each row, what it totals down the side; None without totals
    across: tuple[Field, ...] = ()
    nested: bool = True  # each total covers the last levels, as in a report, unlike the cells of a cube
    left_out: int = 0  # rows that are missing, in one run
    gap: int = 0  # the number of rows before that run
    starred: frozenset[tuple[int, int]] = frozenset()  # the row and column of each mark of a partial period

    @property
    def footnotes(self) -> list[str]:
        return [_PARTIAL_NOTE] if self.starred else []

    @property
    def values(self) -> list[Field]:
        """The fields that a cross-tab repeats under each of its columns."""
        return list(dict.fromkeys(column.field for column in self.columns if column.members))

    def is_total(self, row: int) -> bool:
        return bool(self.nested and self.rolled_up and self.rolled_up[row]) and TOTAL in self.rows[row]


def lay_out(result: Result, *, at_most: int | None = None) -> Grid:
    """Run the query once. Of more than `at_most` rows, keep the first ones and the very last."""
    with reading():
        relation = result.relation()
        if at_most is None or result.is_cross_tab:
            grid = arrange(result.fields, relation.fetchall())
            return grid if at_most is None else _shorten(grid, at_most, len(grid.rows))
        held = relation.materialize()
        rows = held.limit(at_most + 1).fetchall()
        count = len(rows) if len(rows) <= at_most else len(held)
        if count > at_most:
            rows += held.limit(at_most, offset=count - at_most).fetchall()
    return _shorten(arrange(result.fields, rows), at_most, count)


def arrange(fields: Sequence[Field], rows: Sequence[Row]) -> Grid:
    """The grid of `rows`, which have a value for each of `fields`."""
    if any(field.across for field in fields):
        return _cross_tab(fields, rows)
    shown = [index for index, field in enumerate(fields) if field.kind in ("level", "measure", "plain")]
    levels = [index for index, field in enumerate(fields) if field.kind == "level"]
    columns = [Column(fields[index]) for index in shown]
    if not levels and len(shown) == len(fields):
        return Grid(columns, list(rows), None)
    totals = _rolled_up(fields, rows)
    axis = _Axis(fields, levels, totals, has_rest=True)
    named: list[Row] = []
    for row, total in zip(rows, totals or [""] * len(rows), strict=True):
        cells = list(row)
        if total or None in cells:
            for index, member in zip(levels, axis.members(row, total), strict=True):
                cells[index] = member
        named.append(cells if len(shown) == len(fields) else [cells[index] for index in shown])
    is_partial = _is_partial(fields)
    label = shown.index(levels[-1]) if levels else 0
    starred = frozenset((number, label) for number, row in enumerate(rows) if is_partial(row))
    return Grid(columns, named, totals, nested=axis.nested, starred=starred)


class _Axis:
    """The levels down the side, or those across the top."""

    def __init__(
        self, fields: Sequence[Field], levels: list[int], totals: list[str] | None, *, has_rest: bool
    ) -> None:
        self.levels = levels
        self._names = [fields[index].name for index in levels]
        self._has_rest = has_rest
        self._level_named_other = any(field.name == OTHER and field.kind == "level" for field in fields)
        self.markers = cache(self._markers)
        self.rolled_up = cache(self._rolled_up)
        masks = (self._totalled(total) for total in set(totals or ()))
        self.nested = all(mask == sorted(mask) for mask in masks)

    def members(self, row: Row, total: str) -> tuple[Any, ...]:
        return tuple(
            marker if marker is not None else UNKNOWN if row[index] is None else row[index]
            for index, marker in zip(self.levels, self.markers(total), strict=True)
        )

    def _totalled(self, total: str) -> list[bool]:
        return [f", {name}, " in f", {total}, " for name in self._names]

    def _is_rest(self, total: str) -> bool:
        entries = total.split(", ")
        return self._has_rest and entries[-1] == OTHER and entries.count(OTHER) > self._level_named_other

    def _markers(self, total: str) -> list[Marker | None]:
        totalled = self._totalled(total)
        word = THE_REST if self._is_rest(total) else TOTAL
        markers: list[Marker | None] = [(COVERED if self.nested else word) if t else None for t in totalled]
        if True in totalled:
            markers[totalled.index(True)] = word
        return markers

    def _rolled_up(self, total: str) -> str:
        """The part of `total` that concerns this axis."""
        names = [name for name, totalled in zip(self._names, self._totalled(total), strict=True) if totalled]
        return ", ".join([*names, OTHER] if self._is_rest(total) else names)


def _rolled_up(fields: Sequence[Field], rows: Sequence[Row]) -> list[str] | None:
    index = next((index for index, field in enumerate(fields) if field.kind == "rolled_up"), None)
    return None if index is None else [row[index] or "" for row in rows]


def _is_partial(fields: Sequence[Field]) -> Callable[[Row], Any]:
    flags = (itemgetter(index) for index, field in enumerate(fields) if field.kind == "partial")
    return next(flags, lambda _: False)


def _cross_tab(fields: Sequence[Field], cells: Sequence[Row]) -> Grid:
    totals = _rolled_up(fields, cells)
    levels = [index for index, field in enumerate(fields) if field.kind == "level"]
    side = _Axis(fields, [index for index in levels if not fields[index].across], totals, has_rest=True)
    top = _Axis(fields, [index for index in levels if fields[index].across], totals, has_rest=False)
    values = [index for index, field in enumerate(fields) if field.kind in ("measure", "plain")]
    position = itemgetter(next(index for index, field in enumerate(fields) if field.kind == "position"))
    marked = list(zip(cells, totals or [""] * len(cells), strict=True))

    samples = {position(cell): (cell, total) for cell, total in marked}
    columns = [Column(fields[index]) for index in side.levels]
    starts = {}
    for place in sorted(samples):
        starts[place] = len(columns)
        members = top.members(*samples[place])
        columns += [Column(fields[index], members) for index in values]

    rows: list[Row] = []
    rolled_up = []
    starred: set[tuple[int, int]] = set()
    is_partial = _is_partial(fields)
    for members, total, group in _lines(marked, side, position):
        _check_size(len(rows) + 1, len(columns))
        row = [*members, *[None] * (len(columns) - len(members))]
        for cell in group:
            start = starts[position(cell)]
            row[start : start + len(values)] = [cell[index] for index in values]
            if is_partial(cell):
                starred.update((len(rows), column) for column in range(start, start + len(values)))
        rows.append(row)
        rolled_up.append(total)
    across = tuple(fields[index] for index in top.levels)
    return Grid(
        columns, rows, None if totals is None else rolled_up, across, side.nested, starred=frozenset(starred)
    )


def _lines(
    marked: list[tuple[Row, str]], side: _Axis, position: "itemgetter[int]"
) -> Iterator[tuple[tuple[Any, ...], str, list[Row]]]:
    """Each row of a cross-tab: its members, what it totals, and its cells."""
    members_of = itemgetter(*side.levels) if side.levels else len  # without levels, all are one row
    for (_, total), run in groupby(marked, lambda pair: (members_of(pair[0]), side.rolled_up(pair[1]))):
        cells: dict[int, Row] = {}
        for cell, whole_total in run:
            if not cells:
                members = side.members(cell, whole_total)
            elif position(cell) in cells:  # another member that looks the same must not overwrite this one
                yield members, total, list(cells.values())
                cells = {}
            cells[position(cell)] = cell
        yield members, total, list(cells.values())


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UsageError(
            f"This cross-tab has {columns:,} columns, and is past the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells.",
            hint="Put a coarser level across, or use JSON or Parquet, which hold one row a cell.",
        )


def _shorten(grid: Grid, at_most: int, count: int) -> Grid:
    """The end is kept as well as the start, because the grand total and the latest dates are there."""
    if count <= at_most:
        return grid
    head, tail = at_most * 2 // 5, at_most // 10
    dropped = len(grid.rows) - head - tail
    return replace(
        grid,
        rows=grid.rows[:head] + grid.rows[-tail:],
        rolled_up=grid.rolled_up and grid.rolled_up[:head] + grid.rolled_up[-tail:],
        left_out=count - head - tail,
        gap=head,
        starred=frozenset(
            (row if row < head else row - dropped, column)
            for row, column in grid.starred
            if not head <= row < head + dropped
        ),
    )
