"""A measure as series of whole periods, without gaps."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from starlode.cube import periods
from starlode.mining.observing.space import Cells, Timeline, is_flow
from starlode.mining.observing.values import Array, floats
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.star.calendar import WEEKDAYS
from starlode.warehouse.text import counted

MAX_PERIODS = 20_000
MAX_SERIES = 1_000

_PERIODS_COMPARED = 3
_WHOLE_DAY = 0.75  # of the fewest rows that the same weekday has lately had


@dataclass(frozen=True)
class Calendar:
    starts: list[dt.date]  # of the whole periods, then of those to come
    labels: list[str]
    whole: int
    notes: list[str]


@dataclass(frozen=True)
class Series:
    row: int  # of the cells, which names its members
    first: int  # its first period in the calendar
    values: Array
    so_far: float | None  # in the unfinished period


def calendar_of(timeline: Timeline, horizon: int) -> Calendar:
    """A period at either end is partial if it lacks days on which its neighbours have facts.

    So a week of five working days is whole, as is a month whose one figure is dated the first.
    """
    days, unit, fiscal = timeline.days, timeline.unit, timeline.fiscal_year_start
    if not days:
        raise DataError("There are no dated facts to forecast from.")

    def span(day: dt.date, offset: int = 0) -> periods.Span:
        return periods.period_of(day, unit, fiscal, offset)

    def is_partial(edge: dt.date, side: int) -> bool:
        """`side` is 0 for the first day and 1 for the last."""
        lacking = abs(span(edge)[side] - edge).days
        neighbours = [span(edge, step * (1 - 2 * side)) for step in range(1, _PERIODS_COMPARED + 1)]
        held = [
            (period, inside)
            for period in neighbours
            if (inside := [d for d in days if period[0] <= d <= period[1]])
        ]
        if not held or all(len(inside) == 1 for _, inside in held):
            return False
        # Months begin and end on any weekday, so a weekend may fall at their edge.
        slack = 0 if unit == "week" else _closed_days(days)
        return lacking > max(slack, min(abs(period[side] - inside[-side]).days for period, inside in held))

    notes, first, last = [], span(days[0])[0], span(days[-1])[0]
    if is_partial(days[0], 0):
        notes.append(f"Left out {periods.label(first, unit, fiscal)}, since the facts start on {days[0]}.")
        first = span(first, 1)[0]
    if is_partial(days[-1], 1):
        notes.append(
            f"{periods.label(last, unit, fiscal)} is forecast too, since the facts end on {days[-1]}."
        )
        last = span(last, -1)[0]
    elif unit == "day" and (usual := _usual_rows(timeline, last)) * _WHOLE_DAY > timeline.rows[last]:
        rows = counted(timeline.rows[last], "row")
        notes.append(
            f"{last} is forecast too, since it looks unfinished: it has {rows},"
            f" and the {WEEKDAYS[last.weekday()]}s before it had at least {usual:,}."
        )
        last = span(last, -1)[0]
    starts: list[dt.date] = []
    while (start := span(first, len(starts))[0]) <= last:
        starts.append(start)
        if len(starts) > MAX_PERIODS:
            hint = "Take longer periods, or leave stray dates out with --where."
            raise UsageError(
                f"From {days[0]} to {days[-1]} there are over {MAX_PERIODS:,} periods.", hint=hint
            )
    whole = len(starts)
    starts += [span(first, whole + step)[0] for step in range(horizon)]
    return Calendar(starts, [str(periods.label(start, unit, fiscal)) for start in starts], whole, notes)


def skipped(timeline: Timeline, days: Iterable[dt.date]) -> list[dt.date]:
    """The starts of the periods amid `timeline` that hold some of `days` and none of its own.

    Weekdays that a daily series never has are not counted: they are forecast as closed.
    """
    unit, fiscal, own = timeline.unit, timeline.fiscal_year_start, timeline.days
    weekdays = {day.weekday() for day in own} if unit == "day" else range(7)
    amid = [day for day in days if own[0] < day < own[-1] and day.weekday() in weekdays]
    theirs, ours = ({periods.period_of(day, unit, fiscal)[0] for day in each} for each in (amid, own))
    return sorted(theirs - ours)


def _usual_rows(timeline: Timeline, day: dt.date) -> int:
    """The fewest on its weekday in the weeks before, leaving out holidays that have none."""
    earlier = (day - dt.timedelta(weeks=weeks) for weeks in range(1, _PERIODS_COMPARED + 1))
    return min((timeline.rows[each] for each in earlier if each in timeline.rows), default=0)


def _closed_days(days: Sequence[dt.date]) -> int:
    """How many days of the week never have facts."""
    return 7 - len({day.weekday() for day in days})


def series_of(
    cells: Cells, members: Sequence[str], timeline: Timeline, calendar: Calendar
) -> Iterator[Series]:
    """Each member's, from its first fact on. A gap is 0 in a sum, and is bridged in a ratio or a balance."""
    table, is_sum = cells.table, is_flow(cells.measures[0].value)
    places = {
        name: place
        for place, own in enumerate(zip(calendar.labels, map(str, calendar.starts), strict=True))
        for name in own
    }
    place_of = np.array(
        [places.get(name, -1) for name in table[timeline.name].cast(pa.string()).to_pylist()], np.int64
    )
    numbered = table.select(members).append_column("_row", pa.array(np.arange(len(table))))
    groups = (
        numbered.group_by(list(members), use_threads=False).aggregate([("_row", "list")]) if members else None
    )
    if groups is not None and len(groups) > MAX_SERIES:
        raise UsageError(
            f"That would be {len(groups):,} forecasts, and the most is {MAX_SERIES:,}.",
            hint="Take a coarser level, or choose members with --where.",
        )
    if pa.types.is_temporal(held := cells.values(0).type) or held in (pa.string(), pa.large_string()):
        raise UsageError(f"{cells.measures[0].name} is not a number.", hint="Forecast a sum, count or ratio.")
    numbers = floats(cells.values(0))
    for listed in groups["_row_list"].to_pylist() if groups is not None else [range(len(table))]:
        rows = np.array(listed, np.int64)
        line = np.full(len(calendar.starts), np.nan)
        line[place_of[rows][place_of[rows] >= 0]] = numbers[rows][place_of[rows] >= 0]
        known = np.flatnonzero(~np.isnan(line[: calendar.whole]))
        span = np.arange(known[0] if len(known) else calendar.whole, calendar.whole)
        values = (
            np.nan_to_num(line[span]) if is_sum or not len(known) else np.interp(span, known, line[known])
        )
        so_far = None if np.isnan(line[calendar.whole]) else float(line[calendar.whole])
        yield Series(int(rows[0]) if len(rows) else 0, calendar.whole - len(span), values, so_far)
