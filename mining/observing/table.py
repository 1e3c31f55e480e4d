"""A table or file as a space: its columns are the levels, and its measures aggregate them."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from starlode.cube import periods
from starlode.cube.bound import Leaf
from starlode.cube.functions import aggregate
from starlode.cube.rendering.values import formula_sql
from starlode.mining.analysis import listed
from starlode.mining.inputs.conditions import RowTest, row_test
from starlode.mining.inputs.lines import Lines, Query
from starlode.mining.inputs.measures import TableMeasures
from starlode.mining.inputs.table import TableSource
from starlode.mining.observing.attributes import Attribute, Observations, document_among, kind_of
from starlode.mining.observing.space import MAX_MEMBERS, Axis, Cells, Slice, Split, Timeline, too_many_members
from starlode.mining.observing.spans import coverage_notes, level_of_span, span_before
from starlode.warehouse.errors import UsageError
from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.results.result import Field

_NOT_SCALAR = ("STRUCT", "MAP", "ENUM", "INTERVAL", "BLOB", "UUID", '"NULL"')  # read as text
_FEW_VALUES = 20  # a number with no more explains a change as a level does
_DAYS_APART = {"day": 4, "week": 20, "month": 70, "quarter": 300}  # less than this, typically


@dataclass(frozen=True)
class TableSpace:
    source: TableSource
    query: Query
    types: dict[str, str]

    @classmethod
    def of(cls, source: TableSource) -> "TableSpace":
        source = source.with_index()
        folded = [name.casefold() for name in source.columns]
        if twice := [name for name in source.columns if folded.count(name.casefold()) > 1]:
            raise UsageError(
                f"The table has several columns called {twice[0]!r}.", hint="Rename all but one."
            )
        if not folded:
            raise UsageError("The table has no columns.")
        query = Lines(_with_plain_dates(source), {}).query
        types = query.sql_types
        as_text = [name for name, kind in types.items() if kind.endswith("]") or kind.startswith(_NOT_SCALAR)]
        if as_text:
            casts = ", ".join(f"CAST({name} AS VARCHAR) AS {name}" for name in map(identifier, as_text))
            query = query.select(f"* REPLACE ({casts})")
        return cls(TableSource(query, source.notes), query, types | dict.fromkeys(as_text, "VARCHAR"))

    def level(self, name: str) -> Attribute:
        column = self.source.column(name)
        return Attribute(column, (column,), *kind_of(column, self.types[column]), group=column)

    def has_column(self, name: str) -> bool:
        return self.source.has_column(name)

    def feature(self, name: str, by: Sequence[str]) -> Attribute | None:
        """Beside `by`, a column of amounts stands for its sum."""
        return level if self.has_column(name) and (level := self.level(name)).kind != "ratio" else None

    def levels(self, measure: str, compared: Sequence[str]) -> tuple[list[Attribute], list[str]]:
        binder = TableMeasures(self.source)
        binder.measure(measure)
        used = {
            *self.tested(compared),
            *(c.name for value in binder.arguments for c in value.find_all(exp.Column)),
        }
        others = [
            level for level in map(self.level, self.types) if level.name not in used and not level.is_date
        ]
        counts = [f"count(DISTINCT {identifier(level.name)})" for level in others]
        [(_, *sizes)] = self._run(self.query, ", ".join(["count(*)", *counts])).fetchall()
        found = [
            (level, size)
            for level, size in zip(others, sizes, strict=True)
            if not level.is_number or size <= _FEW_VALUES
        ]
        large = [level.name for level, size in found if size > MAX_MEMBERS]
        return [level for level, size in found if size <= MAX_MEMBERS], too_many_members(large)

    def default_features(self, by: Sequence[str], cut: Slice) -> list[str]:
        shown = self.axis(by).columns
        return [*(n for n in self.types if n not in shown and self.level(n).kind == "ratio"), "count"]

    def axis(self, by: Sequence[str]) -> Axis:
        columns = tuple(dict.fromkeys(map(self.source.column, by)))
        keys = tuple((self.source.column(name),) for name in by)
        return Axis(columns, keys, keys)

    def cells(
        self, measures: Sequence[str], by: Sequence[str], cut: Slice, split: Split | None = None
    ) -> Cells:
        binder = TableMeasures(self.source)
        bound = list({measure.name.casefold(): measure for measure in map(binder.measure, measures)}.values())
        bound = [part for measure in bound for part in split(measure)] if split else bound
        keys = self.axis(by).columns
        for place, measure in enumerate(bound):
            if measure.name.casefold() in map(str.casefold, keys):
                bound[place] = msgspec.structs.replace(measure, name=f"sum({measure.name})")
        arguments = {name: value.sql(DIALECT) for value, name in binder.arguments.items()}
        relation = self._run(self.query, ", ".join(["1", *arguments.values()]))
        types = dict(zip(arguments, map(str, relation.types[1:]), strict=True))

        def sql_of(leaf: Any) -> str:
            assert isinstance(leaf, Leaf)
            column = leaf.column or ""
            if leaf.function in ("sum", "avg") and kind_of("", types[column])[0] != "ratio":
                raise UsageError(f"{arguments[column]} does not hold numbers.", hint="Use it with --by.")
            return aggregate(leaf.function, arguments.get(column, "*"), types.get(column, ""), leaf.fraction)

        rows = self._cut(cut)
        members = [
            f"CASE WHEN {rows.has_value(key)} THEN lines.{identifier(key)} END AS {identifier(key)}"
            for key in keys
        ]
        values = [f"{formula_sql(measure.value, sql_of)} AS {identifier(measure.name)}" for measure in bound]
        places = ", ".join(str(place) for place in range(1, len(keys) + 1))
        rest = f"GROUP BY {places} ORDER BY {places}" if keys else ""
        table = self._run(rows, ", ".join([*members, *values]), rest).to_arrow_table()
        return Cells(table, tuple(bound), self.source.notes)

    def rows(self, names: Sequence[str], cut: Slice, *, rest: bool, identify: bool) -> Observations:
        attributes = tuple(dict.fromkeys(map(self.level, [*names, *(self.types if rest else ())])))
        space = self
        identity: tuple[Field, ...] = ()
        if identify:
            numbered = self.query.select(f"row_number() OVER () AS {identifier(self.source.list_number)}, *")
            space = replace(self, query=numbered)
            identity = (Field(self.source.list_number), *(Field(name) for name in self.types))
        query = space._cut(cut)
        return Observations(
            attributes,
            lambda _, columns, more: self._run(query, columns, more),
            identity=identity,
            notes=self.source.notes,
            is_ordered=not (cut.where or cut.without),
            document=self.level(number) if (number := document_among(self.types)) else None,
        )

    def before(self, measure: str, condition: str) -> str | None:
        if not (period := self._period(condition)):
            return None
        column, span = period[0], span_before(period[1], self._extent(period[0]))
        if span and (level := level_of_span(span)):
            return f"{column}={periods.label(span[0], level)}"
        return span and f"{column}={span[0]}..{span[1]}"

    def unfinished(self, measure: str, conditions: Sequence[str]) -> list[str]:
        notes = []
        for text in conditions:
            if period := self._period(text):
                notes += coverage_notes(text, [period[1]], self._extent(period[0]))
        return notes

    def timeline(self, measure: str, time: str | None, unit: str | None, where: Sequence[str]) -> Timeline:
        column = self.source.column(time) if time else self._time_column()
        dated = [text for text in where if self.tested([text]) == {column}]
        counts = self._counts(column, Slice(tuple(dated)))
        days = {value: _day_of(value, column) for value in counts}
        rows = Counter[dt.date]()
        for value, day in days.items():
            rows[day] += counts[value]
        unit = unit or _unit_of(sorted(rows))
        starts = ", ".join(
            f"({literal(v)}, {literal(periods.period_of(d, unit)[0])})" for v, d in days.items()
        )
        name = f"{column} by {unit}"
        query = self.query.select(
            f"lines.*, calendar.start AS {identifier(name)}",
            f"LEFT JOIN (VALUES {starts or '(NULL, NULL::DATE)'}) AS calendar(day, start)"
            f" ON calendar.day = {self._day(column)}",
        )
        space = TableSpace(TableSource(query, self.source.notes), query, self.types | {name: "DATE"})
        return Timeline(space, name, unit, rows)

    def _counts(self, column: str, cut: Slice) -> dict[dt.date | str, int]:
        """The rows of each of the column's days or periods."""
        counts = self._run(self._cut(cut), f"{self._day(column)}, count(*)", "GROUP BY 1").fetchall()
        return {value: rows for value, rows in counts if value is not None}

    def _extent(self, column: str) -> periods.Span | None:
        """The days that the rows cover. A monthly figure covers its month, whichever day it is dated."""
        days = sorted(_day_of(value, column) for value in self._counts(column, Slice()))
        unit = _unit_of(days)
        return (periods.period_of(days[0], unit)[0], periods.end_of(days[-1], unit)) if days else None

    def _period(self, condition: str) -> tuple[str, periods.Span] | None:
        """The column and the days of a condition such as `sold=2024-03` or `sold=2024-01..2024-03`."""
        name, _, value = condition.partition("=")
        if not self.has_column(name) or not self.level(name).is_date:
            return None
        start, _, end = value.partition("..")
        first, last = _span_of(start), _span_of(end if ".." in value else start)
        return (self.source.column(name), (first[0], last[1])) if first and last else None

    def _time_column(self) -> str:
        dates = [name for name in self.types if self.level(name).is_date]
        if len(dates) != 1:
            hint = f"Name one with --time: {listed(dates or list(self.types))}."
            raise UsageError(f"The table has {len(dates) or 'no'} columns of dates.", hint=hint)
        return dates[0]

    def _day(self, column: str) -> str:
        return f"CAST(lines.{identifier(column)} AS {'DATE' if self.level(column).is_date else 'VARCHAR'})"

    def tested(self, conditions: Sequence[str]) -> set[str]:
        return {column for text in conditions for column in self._test(text).columns}

    def _test(self, condition: str) -> RowTest:
        if not (period := self._period(condition)):
            return row_test(self.query, [condition])
        column, (first, last) = period
        return RowTest(f"{self._day(column)} BETWEEN {literal(first)} AND {literal(last)}", [column])

    def _cut(self, cut: Slice) -> Query:
        def test(texts: Sequence[str]) -> str:
            return " AND ".join(self._test(text).sql for text in texts)

        tests = [test(cut.where), f"({test(cut.without)}) IS NOT TRUE" if cut.without else ""]
        return (
            self.query.select("*", "WHERE " + " AND ".join(filter(None, tests))) if any(tests) else self.query
        )

    def _run(self, query: Query, columns: str, rest: str = "") -> duckdb.DuckDBPyRelation:
        return query.connection.sql(query.select(columns, rest).sql)


def _with_plain_dates(source: TableSource) -> pa.Table | Query:
    """A pandas period becomes its start. A time is read in its own zone, or midnight would change days."""
    if hasattr(source.rows, "iloc"):
        frame = source.rows.copy(deep=False)
        for place, kind in enumerate(frame.dtypes):
            if str(kind).startswith("period["):
                frame.isetitem(place, frame.iloc[:, place].dt.start_time)
        source = replace(source, rows=frame)
    rows = source.select(source.columns)
    if isinstance(rows, Query):
        return rows
    columns = [pc.local_timestamp(each) if getattr(each.type, "tz", None) else each for each in rows.columns]
    return pa.table(columns, rows.column_names)


def _unit_of(days: Sequence[dt.date]) -> str:
    """The period by which days in order are typically spaced."""
    gap = median([(later - day).days for day, later in pairwise(days)] or [1])
    return next((name for name, most in _DAYS_APART.items() if gap < most), "year")


def _span_of(text: str) -> periods.Span | None:
    level = periods.level_of(text.strip())
    return periods.parse_period(text.strip(), level) if level else None


def _day_of(value: dt.date | str, column: str) -> dt.date:
    """A date, or the first day of a period that is spelt as the calendar does."""
    if isinstance(value, dt.date):
        return value
    if not (span := _span_of(value)):
        raise UsageError(
            f"{column} holds {value!r}, which is not a date or a period.",
            hint="Give --time a column of dates, or of periods such as 2024, 2024-Q1, 2024-03 or 2024-W09.",
        )
    return span[0]
