"""Consistency, duplicates and timeliness: what a source's columns show together."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath

from starlode.etl.drafting.kinds import GROUPED, Kind
from starlode.etl.drafting.table import Column, Table
from starlode.etl.quality.finding import EXAMPLES, Finding, quoted, tally
from starlode.etl.quality.values import RARE
from starlode.warehouse.quoting import identifiers, literal
from starlode.warehouse.text import counted

_DATES = 6  # the date columns that are compared in pairs


@dataclass(frozen=True)
class Order:
    """Two dates, of which one nearly always comes first."""

    earlier: Column
    later: Column
    exceptions: int

    @property
    def condition(self) -> str:
        return f"{self.later.sql} >= {self.earlier.sql}"


@dataclass(frozen=True)
class Days:
    """The days on which a table has rows, up to today."""

    first: dt.date
    last: dt.date
    usual_gap: int
    gaps: tuple[tuple[dt.date, dt.date], ...]  # the longest, each as the days on either side


def conflicts(table: Table) -> Iterator[Finding]:
    """Where an identifier nearly determines another column, the rows that disagree with their fellows."""
    for key in table.of_kind({Kind.ID}):
        for name, dependency in table.dependencies.of(key.name).items():
            column = table.columns[name]
            is_described = column.kind in (*GROUPED, Kind.DETAIL, Kind.DATE)
            is_name = column.values.is_text and column.values.distinct >= key.values.distinct / 2
            if not is_described or dependency.is_exact or not dependency.holds(0.5 if is_name else 0.95):
                continue
            pairs = (
                f"SELECT {key.sql} AS k, {column.sql}::VARCHAR AS v, count(*) AS n FROM {table.relation} "
                f"WHERE {key.sql} IS NOT NULL AND {column.sql} IS NOT NULL GROUP BY ALL"
            )
            both = f"array_to_string(list({quoted('v')} ORDER BY n DESC, v)[:2], ' and ')"
            cases = (
                f"SELECT k || ' has ' || {both} AS example, sum(n) - max(n) AS n FROM ({pairs}) "
                "GROUP BY k HAVING count(*) > 1"
            )
            yield from tally(table.connection, "consistency", name, f"differs for one {key.name}", cases)


def date_orders(table: Table) -> Iterator[Order]:
    dates = [column for column in table.of_kind({Kind.DATE}) if column.values.is_date][:_DATES]
    for one, other in combinations(dates, 2):
        before, after = table.fetch_row(
            f"SELECT count(*) FILTER ({one.sql} < {other.sql}), count(*) FILTER ({one.sql} > {other.sql}) "
            f"FROM {table.relation}"
        )
        if max(before, after) >= 10 and min(before, after) <= RARE * (before + after):
            yield Order(one, other, after) if before > after else Order(other, one, before)


def misordered(table: Table, orders: Sequence[Order]) -> Iterator[Finding]:
    for order in orders:
        if order.exceptions:
            example = f"{order.later.sql} || ' before ' || {order.earlier.sql}"
            wrong = f"FROM {table.relation} WHERE NOT ({order.condition})"
            cases = f"SELECT {example} AS example, count(*) AS n {wrong} GROUP BY 1"
            yield from tally(
                table.connection, "consistency", order.later.name, f"before {order.earlier.name}", cases
            )


def duplicates(table: Table, files: Sequence[str]) -> Iterator[Finding]:
    """Rows that repeat an earlier one, and repeats in an identifier that is otherwise unique."""
    if not any(column.values.is_unique for column in table.columns.values()):
        columns = identifiers(table.columns)
        # Rows are compared only where their hashes repeat, which spares holding them all in memory.
        suspects = f"SELECT hash({columns}) FROM {table.relation} GROUP BY 1 HAVING count(*) > 1"
        names = literal([PurePath(file).name for file in files])
        where = f"concat_ws(' ', CAST({names} AS VARCHAR[])[last.f + 1], 'row', last.r)"
        groups = (
            f"SELECT max({{f: _file, r: _row}}) AS last, count(*) - 1 AS n FROM {table.relation} "
            f"WHERE hash({columns}) IN ({suspects}) GROUP BY {columns} HAVING count(*) > 1"
        )
        cases = f"SELECT {where} AS example, n FROM ({groups})"
        yield from tally(table.connection, "duplicates", None, "the same as an earlier row", cases)
    for column in table.of_kind({Kind.ID}):
        if (1 - RARE) * column.values.filled <= column.values.distinct < column.values.filled:
            cases = (
                f"SELECT {column.sql}::VARCHAR AS example, count(*) - 1 AS n FROM {table.relation} "
                f"WHERE {column.sql} IS NOT NULL GROUP BY 1 HAVING count(*) > 1"
            )
            yield from tally(
                table.connection, "duplicates", column.name, "repeats, where most are unique", cases
            )


def days_of(table: Table, date: Column, today: dt.date) -> Days | None:
    day = f"{date.sql}::DATE" if date.values.is_date else f"try_strptime({date.sql}::VARCHAR, '%Y%m%d')::DATE"
    real = f"{day} BETWEEN DATE '1900-01-02' AND {literal(today)}"
    days = f"SELECT DISTINCT {day} AS day FROM {table.relation} WHERE {real}"
    first, last, usual, gaps = table.fetch_row(
        "SELECT min(day), max(day), quantile_disc(day - before, 0.9), "
        f"list([before, day] ORDER BY day - before DESC, day) FILTER (before IS NOT NULL)[:{EXAMPLES}] "
        f"FROM (SELECT day, lag(day) OVER (ORDER BY day) AS before FROM ({days}))"
    )
    return Days(first, last, usual or 0, tuple(map(tuple, gaps or ()))) if first else None


def timeliness(column: str, days: Days, today: dt.date) -> Iterator[Finding]:
    yield Finding("timeliness", column, span(days.first, days.last, today))
    long = [(start, end) for start, end in days.gaps if (end - start).days > 3 * days.usual_gap + 1]
    if long:
        examples = tuple(f"{start + dt.timedelta(1)} to {end - dt.timedelta(1)}" for start, end in long)
        yield Finding("timeliness", column, "unusually long times without rows", None, examples)


def span(first: dt.date, last: dt.date, today: dt.date) -> str:
    age = (today - last).days
    return f"{first} to {last}" + (f", {counted(age, 'day')} ago" if age > 0 else "")
