"""Which days the cells of a query are made of, where a time function, a balance or --show-empty asks."""

import datetime as dt
from collections.abc import Iterable

from starlode.cube import periods
from starlode.cube.bound import Condition, Frame, Restrict, Shift, Step, ToDate, Trailing
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.cube.plan import Days
from starlode.warehouse.star import calendar

_BY_MONTH = {"month", *calendar.COARSER["month"]}


def cell_days(
    catalog: Catalog, role: str, span: periods.Span, keys: Iterable[Key], conditions: tuple[Condition, ...]
) -> Days:
    """The days from the first of `span` to the end of the periods of `keys` that hold its last.

    A condition may name later periods, but `year=2011` does not name the months of 2011 still to come.
    """
    first, horizon = span

    def end_of_last(key: Key) -> dt.date:
        return periods.end_of(horizon, key.column, catalog.roles[role].fiscal_year_start)

    limits = [(c.keys[0], min(c.spans)[0], max(c.spans)[1]) for c in conditions if c.spans]
    start = max([first, *(day for _, day, _ in limits)])
    end, named_from = max([horizon, *map(end_of_last, keys)]), None
    if named := [(key, last) for key, _, last in limits if last < dt.date.max]:
        under_way = min(end_of_last(key) for key, _ in named)
        end = min(last for _, last in named)
        named_from = under_way + dt.timedelta(1) if under_way < end else None
    return Days(
        role=role, conditions=conditions, start=start, end=end, horizon=horizon, named_from=named_from
    )


def reads_whole_months(frame: Frame, keys: Iterable[Key], days: Days, last: dt.date) -> bool:
    """Whether every cell reads all of a month's facts or none, given the `last` day of those facts."""
    conditions = [*days.conditions, *(step.condition for step in frame.steps if isinstance(step, Restrict))]
    levels = {key.column for key in (*keys, *(key for condition in conditions for key in condition.keys))}
    ends_with_month = days.end == periods.end_of(days.end, "month")
    may_be_partial = last != periods.end_of(last, "month") and last < days.end

    def keeps_months(step: Step) -> bool:
        match step:
            case Shift():
                return step.unit in periods.MONTHS and ends_with_month and not may_be_partial
            case Trailing():
                return step.unit in periods.MONTHS and ends_with_month
            case ToDate():
                return step.unit is None or step.unit in periods.MONTHS
        return isinstance(step, Restrict)

    return levels <= _BY_MONTH and all(map(keeps_months, frame.steps))
