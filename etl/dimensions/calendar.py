"""Calendars: every day of the years that the facts span."""

import itertools
from collections.abc import Iterable

from starlode.etl.rows import named, union
from starlode.etl.run import Run
from starlode.etl.summary import TableSummary
from starlode.warehouse.quoting import identifier, literal
from starlode.warehouse.star.calendar import date_key
from starlode.warehouse.star.star import INFERRED_COLUMN, UNKNOWN_KEY, DimensionTable

LONGEST_GAP = 10  # years without facts; a stray 1900 or 9999 brings its own year and no more


def save_calendar(run: Run, dimension: DimensionTable) -> TableSummary:
    name, stored = dimension.name, run.stored(dimension.table)
    before = run.before.years.get(name, ())
    run.years[name] = run.years.get(name, set()) | set(before)
    years = _span(run.years[name])
    if stored and years == _span(before) and not run.changed("star", "dimensions", name):
        run.tables[dimension.table] = stored
    else:
        days = (
            "SELECT CAST(unnest(generate_series(make_date(year, 1, 1), make_date(year, 12, 31), "
            f"INTERVAL 1 DAY)) AS DATE) AS day FROM unnest({literal(years)}::INTEGER[]) AS years(year)"
        )
        values = {dimension.key_column: date_key("day"), **dimension.columns, INFERRED_COLUMN: "FALSE"}
        unknown = f"SELECT {UNKNOWN_KEY} AS {identifier(dimension.key_column)}"
        rows = union(f"SELECT {named(values)} FROM ({days})", unknown)
        run.replace(dimension.table, f"FROM ({rows}) ORDER BY 1")
    rows_now = run.tables[dimension.table].rows - 1
    added = rows_now - (stored.rows - 1 if stored and before else 0)
    return TableSummary(name=dimension.table, rows=rows_now, added=added)


def _span(years: Iterable[int]) -> list[int]:
    ordered = sorted(years)
    gaps = (range(a + 1, b) for a, b in itertools.pairwise(ordered) if b - a - 1 <= LONGEST_GAP)
    return sorted([*ordered, *itertools.chain.from_iterable(gaps)])
