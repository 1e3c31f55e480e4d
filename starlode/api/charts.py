"""Choosing the chart for a cube query: lines over time, sorted bars, or a heat map for a pivot."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from starlode.cube import periods
from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Level, Output
from starlode.cube.query import Query
from starlode.warehouse.charts.chart import (
    MAX_CELLS,
    MAX_PANELS,
    MAX_SERIES,
    Bars,
    Chart,
    Headline,
    HeatMap,
    Lines,
    Panel,
    Series,
)
from starlode.warehouse.connection import reading
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.cells import exact_text, member_text, number_formats
from starlode.warehouse.results.grid import COVERED, PARTIAL_MARK, THE_REST, TOTAL, UNKNOWN, Grid, arrange
from starlode.warehouse.results.numbers import is_number
from starlode.warehouse.results.result import Field, Result

_MAX_ROWS = 25  # of bars, or of a heat map
_MAX_COLUMNS = 36
_LEAST_PERIODS = 3  # for a line
_LEAST_PERIODS_OF_A_PIVOT = 13

Members = tuple[Any, ...]  # one for each of some level columns


def query_chart(catalog: Catalog, query: Query, bound: BoundQuery, result: Result) -> Chart:
    with reading():
        rows = result.relation().limit(MAX_CELLS + 1).fetchall()
    if len(rows) > MAX_CELLS:
        raise UsageError(
            f"A chart is drawn from at most {MAX_CELLS:,} cells.", hint="Use --top or a coarser level."
        )
    chooser = _Chooser(catalog, query, bound, arrange(result.fields, rows))
    panels = chooser.panels()
    return Chart(query_title(query, bound), panels, "; ".join((*query.where, *query.keep)), chooser.notes)


def query_title(query: Query, bound: BoundQuery) -> str:
    """`Revenue and margin by product category`."""
    levels = [name.removeprefix("date.").replace(".", " ") for name in (*query.by, *query.columns)]
    measures = _listed([measure.name for measure in bound.measures])
    title = (f"{measures} by {_listed(levels)}" if levels else measures).replace("_", " ")
    return title[:1].upper() + title[1:]


class _Chooser:
    """Works on the cells that are no totals, each under its members down the side and then across."""

    def __init__(self, catalog: Catalog, query: Query, bound: BoundQuery, grid: Grid) -> None:
        self.catalog, self.bound, self.grid = catalog, bound, grid
        levels = (*bound.rows, *bound.columns)
        self.levels = [level for level in levels for _ in level.outputs]  # of each level column
        self.side = sum(len(level.outputs) for level in bound.rows)
        asked = {o.name for name in (*query.by, *query.columns) for o in _naming(catalog.level(name))}
        self.is_named = [output.name in asked for level in levels for output in level.outputs]
        self.formats = number_formats(grid)
        self.notes: list[str] = list(grid.footnotes)
        self.partial: set[Members] = set()
        self.cells: dict[Field, dict[Members, Any]] = {}
        for index, column in enumerate(grid.columns):
            if column.field.kind == "measure" and not column.is_total:
                self._gather(index)

    def panels(self) -> Sequence[Panel]:
        if not any(value is not None for cells in self.cells.values() for value in cells.values()):
            self.notes.append("There is nothing to show.")
            return []
        if not self.levels:
            return [Headline(field.name, self._text(field, cells[()])) for field, cells in self.cells.items()]
        measures = [field for field, cells in self.cells.items() if any(map(is_number, cells.values()))]
        if left_out := [field.name for field in self.cells if field not in measures[:MAX_PANELS]]:
            self.notes.append(f"Not drawn: {_listed(left_out)}.")
        self.cells = {
            field: {members: _number(value) for members, value in self.cells[field].items()}
            for field in measures[:MAX_PANELS]
        }
        if not self.cells:
            return []
        is_pivot = bool(self.bound.rows and self.bound.columns)
        return self._lines(is_pivot) or (self._heat_maps() if is_pivot else self._bars())

    def _gather(self, index: int) -> None:
        grid, column = self.grid, self.grid.columns[index]
        cells = self.cells.setdefault(column.field, {})
        for number, row in enumerate(grid.rows):
            members = (*row[: self.side], *column.members)
            if TOTAL not in members:
                cells[members] = row[index]
                if {(number, index), (number, self.side - 1)} & grid.starred:
                    self.partial.add(members)

    def _lines(self, is_pivot: bool) -> list[Lines]:
        """Along the finest level of periods, with a line for each member of the levels of other roles."""
        times = [place for place, level in enumerate(self.levels) if self._is_time(level)]
        if not times or self.bound.order:
            return []
        time = min(times, key=lambda place: periods.PERIODS.index(self.levels[place].keys[0].column))
        role = self.levels[time].owner
        others = [p for p, level in enumerate(self.levels) if p not in times or level.owner != role]
        first = next(iter(self.cells.values()))
        known = [members for members in first if members[time] not in (UNKNOWN, THE_REST, COVERED)]
        found = {(_pick(members, others), members[time]): members for members in known}
        moments = sorted({members[time] for members in known})
        if len(found) < len(known) or len(moments) < (
            _LEAST_PERIODS_OF_A_PIVOT if is_pivot else _LEAST_PERIODS
        ):
            return []  # the first: a week in two months would be two cells for one point
        sizes = self._sizes(others)
        if is_pivot and len(sizes) > MAX_SERIES:
            return []
        lines = self._largest(sizes, MAX_SERIES)
        if len(known) < len(first):
            self.notes.append("Cells without a period are not drawn.")
        starred = {members[time] for members in self.partial}
        labels = [exact_text(moment) + PARTIAL_MARK * (moment in starred) for moment in moments]
        positions = self._positions(self.levels[time], moments)
        points = [[found.get((line, moment), ()) for moment in moments] for line in lines]
        names = self._names(lines, others)
        return [
            Lines(
                field.name,
                self.formats[field],
                labels,
                positions,
                [
                    Series(name, [cells.get(point, math.nan) for point in own])
                    for name, own in zip(names, points, strict=True)
                ],
            )
            for field, cells in self.cells.items()
        ]

    def _bars(self) -> list[Bars]:
        places = range(len(self.levels))
        shown = self._axis(places, _MAX_ROWS)
        labels = [
            THE_REST if members[0] is THE_REST else name + PARTIAL_MARK * (members in self.partial)
            for name, members in zip(self._names(shown, places), shown, strict=True)
        ]
        return [
            Bars(field.name, self.formats[field], labels, [cells[members] for members in shown])
            for field, cells in self.cells.items()
        ]

    def _heat_maps(self) -> list[HeatMap]:
        side, top = range(self.side), range(self.side, len(self.levels))
        rows, columns = self._axis(side, _MAX_ROWS), self._axis(top, _MAX_COLUMNS)
        names = self._names(rows, side), self._names(columns, top)
        if self.partial:
            self.notes[0] = "Some periods are partial, and compared with the same days."
        return [
            HeatMap(field.name, self.formats[field], *names, [[cells[r + c] for c in columns] for r in rows])
            for field, cells in self.cells.items()
        ]

    def _axis(self, places: Sequence[int], most: int) -> list[Members]:
        """The members to show: in the query's order if it or the levels have one, or else largest first."""
        sizes = self._sizes(places)
        is_sorted = bool(self.bound.order) and places[0] < self.side
        if is_sorted or any(self._is_ordered(self.levels[place]) for place in places):
            ordered = [members for members in sizes if members[0] is not THE_REST]
            if len(ordered) > most:
                self.notes.append(f"The first {most} of {len(ordered):,}.")
            return ordered[:most] + [members for members in sizes if members[0] is THE_REST]
        return self._largest(sizes, most)

    def _largest(self, sizes: dict[Members, float], most: int) -> list[Members]:
        if len(sizes) > most:
            self.notes.append(f"The {most} largest of {len(sizes):,}.")
        largest = sorted(sizes, key=lambda members: -abs(sizes[members]))[:most]
        return sorted(largest, key=lambda members: (THE_REST in members, -sizes[members]))

    def _sizes(self, places: Sequence[int]) -> dict[Members, float]:
        """The first measure added up for each of the members at `places`. It only ranks them."""
        sizes: dict[Members, float] = {}
        for members, value in next(iter(self.cells.values())).items():
            own = _pick(members, places)
            sizes[own] = sizes.get(own, 0) + (0 if math.isnan(value) else value)
        return sizes

    def _names(self, shown: Sequence[Members], places: Sequence[int]) -> list[str]:
        """Ancestors and keys appear only where a member has a namesake, be that drawn or not."""

        def short(members: Members) -> Members:
            return tuple(m for m, p in zip(members, places, strict=True) if self.is_named[p] or m is THE_REST)

        counts = Counter(map(short, {_pick(members, places) for members in next(iter(self.cells.values()))}))
        return [_joined(short(members) if counts[short(members)] == 1 else members) for members in shown]

    def _positions(self, level: Level, moments: Sequence[Any]) -> list[int]:
        unit, start = level.keys[0].column, self.catalog.roles[level.owner].fiscal_year_start
        spans = [span for m in moments if (span := periods.parse_period(exact_text(m), unit, start))]
        covered = self.catalog.joint_span(self.bound.facts, level.owner)
        if covered and spans[-1][0] <= covered[1] < spans[-1][1]:
            self.notes.append(f"The facts of {moments[-1]} end on {covered[1]}.")
        if unit in periods.DAYS:
            return [first.toordinal() // periods.DAYS[unit] for first, _ in spans]
        return [(first.year * 12 + first.month) // periods.MONTHS[unit] for first, _ in spans]

    def _is_time(self, level: Level) -> bool:
        return self.catalog.is_calendar(level.owner) and level.keys[0].column in periods.PERIODS

    def _is_ordered(self, level: Level) -> bool:
        return self.catalog.is_calendar(level.owner) or bool(self.catalog.order_of(level.keys[0]))

    def _text(self, field: Field, value: Any) -> str:
        text = self.formats[field](value) if is_number(value) else exact_text(value)
        return (text or "–") + PARTIAL_MARK * bool(self.grid.starred)


def _naming(level: Level) -> Sequence[Output]:
    """The columns that name a member: its label, or without one all that tell it apart."""
    return [output for output in level.outputs if output.fallback] or level.outputs


def _pick(members: Members, places: Sequence[int]) -> Members:
    return tuple(members[place] for place in places)


def _joined(members: Iterable[Any]) -> str:
    return " · ".join(member_text(member) for member in members if member is not COVERED)


def _number(value: Any) -> float:
    return float(value) if is_number(value) and math.isfinite(value) else math.nan


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
