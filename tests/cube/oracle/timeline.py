"""Sets of days: those that a cell stands for, and those that each time function makes of them."""

import datetime as dt
from functools import cache

from tests.cube.oracle import questions as q
from tests.cube.oracle.days import DAY, MONTHS_IN, PERIODS, days_from, month_before, period_of
from tests.cube.oracle.levels import name_of

ALL_DAYS = days_from(dt.date(2019, 1, 1), dt.date(2022, 6, 30))
SLACK = 3  # days that a whole period may lack
RECURRENCES = {"weekday": "day", "month_of_year": "month", "quarter_of_year": "quarter"}


class Timeline:
    """One date role of a star."""

    def __init__(self, rows, role):
        self._rows, self.role = rows, role
        self.calendar = {day: rows.facts.dates(role, day) for day in ALL_DAYS}
        for name in ("dates", "span", "meeting", "days_of"):
            setattr(self, name, cache(getattr(self, name)))

    def dates(self, fact):
        return frozenset(row.members.get(f"{self.role}.day") for row in self._rows.facts.rows[fact]) - {None}

    def span(self, *facts):
        """The first and last day that `facts` cover."""
        days = [day for fact in facts for day in self.dates(fact)]
        if "plans" in facts and self.dates("plans"):
            days.append(self.period(max(self.dates("plans")), "month")[1])
        return min(days), max(days)

    def period(self, day, unit):
        if unit == "iso_year":
            year = day.isocalendar().year
            return dt.date.fromisocalendar(year, 1, 1), dt.date.fromisocalendar(year + 1, 1, 1) - DAY
        return period_of(day, RECURRENCES.get(unit, unit), self._rows.facts.fiscal_year_start)

    def meeting(self, condition):
        return frozenset(
            day for day, members in self.calendar.items() if self._rows.holds(condition, members)
        )

    def days_of(self, conditions, shown, first, horizon):
        """The days that cells are made of, and those of them that make their period appear.

        `shown` holds the names of the calendar's levels in the query; `horizon` is its last fact's day.
        """
        days = {day for day in ALL_DAYS if day >= first}.intersection(*map(self.meeting, conditions))
        named = [name_of(condition.level) for condition in conditions if names_periods(condition)]
        if not named:
            end = max([horizon, *(self.period(horizon, unit)[1] for unit in shown)])
            return frozenset(day for day in days if day <= end), frozenset(
                day for day in days if day <= horizon
            )
        under_way = min(self.period(horizon, unit)[1] for unit in named)
        return frozenset(days), frozenset(day for day in days if not horizon < day <= under_way)

    def up_to(self, days, unit, last_fact, start_of, each_year):
        """From `start_of` the last of `days` to that one; the facts' end stops it at the end of `unit`."""
        end = self.period(last_fact, unit)[1] if unit else dt.date.max
        years = {day.year for day in days} if each_year else [None] * bool(days)
        found = set()
        for year in years:
            own = [day for day in days if year in (None, day.year)]
            last = max([day for day in own if day <= end] or own)
            found.update(days_from(start_of(last), last))
        return frozenset(found)


def names_periods(condition):
    """Whether a condition is a list of periods, or a range of them that ends."""
    match condition:
        case q.Among(level, members, negated):
            return name_of(level) in PERIODS and not negated and None not in members
        case q.Between(level, _, high):
            return name_of(level) in PERIODS and high is not None
    return False


def window_start(last, count, unit):
    """The first of the days of `count` units that end with `last`."""
    if unit not in MONTHS_IN:
        return last + DAY - DAY * count * (7 if unit == "week" else 1)
    before = month_before(last, count * MONTHS_IN[unit])
    return (before if (last + DAY).day == 1 else before[: last.day])[-1] + DAY


@cache
def is_partial(days, last_fact):
    return bool(days) and min(days) <= last_fact and sum(day > last_fact for day in days) > SLACK


@cache
def earlier(days, unit, count, by_week):
    if unit not in MONTHS_IN:
        return frozenset(day - DAY * count * (7 if unit == "week" else 1) for day in days)
    if by_week:
        weeks = {(year - count, week, day) for year, week, day in map(dt.date.isocalendar, days)}
        return frozenset(
            dt.date.fromisocalendar(year, week, day)
            for year, week, day in weeks
            if week <= dt.date(year, 12, 28).isocalendar().week
        )
    found = set()
    for first in {day.replace(day=1) for day in days}:
        month, before = month_before(first, 0), month_before(first, count * MONTHS_IN[unit])
        same = [then for now, then in zip(month, before, strict=False) if now in days]
        found.update(before if days.issuperset(month) else same)
    return frozenset(found)
