"""The rows that one measure of the model reads for one cell, under time functions and filters."""

from dataclasses import dataclass
from functools import cache, cached_property

from tests.cube.oracle import questions as q
from tests.cube.oracle.cells import levels_of, roles_of
from tests.cube.oracle.days import PERIODS
from tests.cube.oracle.levels import BALANCES, DATE_ROLES, MANY, MEASURES, name_of, role_of
from tests.cube.oracle.timeline import SLACK, earlier, is_partial, window_start

TIME_FUNCTIONS = q.ToDate | q.Rolling | q.Compared
TO_DATE = {"ytd": "year", "qtd": "quarter", "mtd": "month"}


@q.value
class Place:
    """Where in a query a formula stands."""

    shown: tuple  # the levels of the finest cells
    around: tuple = ()  # time functions and the conditions of filters, outermost first
    of_facts: tuple = ()  # (level, member) of a `per` inside a time function: dates read, not the cell's

    @cached_property
    def calls(self):
        return [item for item in self.around if isinstance(item, TIME_FUNCTIONS)]


@cache
def inside(place, *around):
    return Place(place.shown, place.around + around, place.of_facts)


@dataclass(frozen=True)
class Days:
    days: frozenset
    is_partial: bool = False
    is_comparable: bool = True


@dataclass(frozen=True)
class Reading:
    rows: list  # of (row, weight), before the filters
    filters: tuple
    days: Days | None = None


class Readings:
    def __init__(self, rows, timelines, question, where):
        self._rows, self._timelines, self._question = rows, timelines, question
        self._filtered = [level for condition in where for level in levels_of(condition)]
        self._facts = q.facts_of(*question.measures, *question.having)
        self._days, self._sorted = cache(self._days), cache(self._sorted)

    def role(self, place):
        """The date role that the time functions round a formula follow."""
        named = [call.role for call in place.calls if call.role]
        roles = [[role_of(level) for level in levels] for levels in (place.shown, self._filtered)]
        return next((role for some in (named, *roles) for role in DATE_ROLES if role in some), "date")

    def read(self, measure, cell, place):
        fact, rule = MEASURES[measure][0], BALANCES.get(measure)
        conditions = cell.conditions + ((cell.left_out.within(cell.members),) if cell.left_out else ())
        if not place.calls and not rule:
            return self._reading(fact, cell.members, conditions, place.around)
        role, dated, shown, steps, filters, on_days, on_rows = self._sorted(
            rule, cell.levels, conditions, place
        )
        periods = tuple(pair for pair in cell.members if pair[0] in dated)
        members = tuple(pair for pair in cell.members if pair[0] not in dated) + place.of_facts
        days = self._days(role, fact, rule, periods, on_days, shown, steps, place.of_facts)
        found = self._reading(fact, members, on_rows, filters)
        if rule == "last_known":
            rows = [pair for pair in found.rows if days.days and self._is_in_force(pair[0], *days.days)]
        else:
            rows = [pair for pair in found.rows if pair[0].members[f"{role}.day"] in days.days]
        return Reading(rows, found.filters, days)

    def _sorted(self, rule, levels, conditions, place):
        """The levels, filters and conditions that pick days, apart from those that test the rows read."""
        role = self.role(place)
        by_day = f"{role}.day" in place.shown or any(
            isinstance(call, q.Compared) and call.unit == "day" for call in place.calls
        )
        stays = set() if by_day or rule else {f"{role}.weekday"}

        def picks_days(*levels):
            return all(role_of(level) == role for level in levels) and not stays.issuperset(levels)

        # A filter inside the last time function tests the rows read, unless they are a balance's.
        inmost = len(place.around) if rule else max(map(place.around.index, place.calls)) + 1
        steps = tuple(
            item
            for item in place.around[:inmost]
            if isinstance(item, TIME_FUNCTIONS) or picks_days(*levels_of(item))
        )
        return (
            role,
            set(filter(picks_days, levels)),
            frozenset(name_of(level) for level in place.shown if role_of(level) == role),
            steps,
            [item for item in place.around[:inmost] if item not in steps] + list(place.around[inmost:]),
            tuple(one for one in conditions if picks_days(*levels_of(one))),
            tuple(one for one in conditions if not picks_days(*levels_of(one))),
        )

    def _reading(self, fact, members, conditions, filters):
        """A filter on a many-to-many role narrows the cell as a condition does."""
        narrowing = tuple(one for one in filters if roles_of(one) & set(MANY))
        groups = self._rows.grouped(fact, conditions + narrowing, tuple(level for level, _ in members))
        rows = groups.get(tuple(member for _, member in members), [])
        return Reading(rows, tuple(one for one in filters if one not in narrowing))

    def _is_in_force(self, row, day):
        def of(other):
            return other.values["product_id"], other.values["depot"]

        dates = [other.values["day"] for other in self._rows.facts.rows["stock"] if of(other) == of(row)]
        return max((date for date in dates if date and date <= day), default=...) == row.values["day"]

    def _days(self, role, fact, rule, members, conditions, shown, steps, of_facts):
        timeline = self._timelines[role]
        calls = [step for step in steps if isinstance(step, TIME_FUNCTIONS)]
        first, last = timeline.span(*(q.facts_of(calls[0]) if calls else [fact]))
        outer = steps[: steps.index(calls[0])] if calls else steps  # these filters act as conditions do
        days, appearing = timeline.days_of(
            conditions + outer, shown, first, timeline.span(fact, *self._facts)[1]
        )
        days = days.intersection(*(timeline.meeting(q.Among(level, (one,))) for level, one in members))
        if days.isdisjoint(appearing):
            return Days(frozenset())
        filtered = [*self._filtered, *(level for one in outer for level in levels_of(one))]
        involved = shown | {name_of(level) for level in filtered if role_of(level) == role}
        kept = [level for level, _ in members] + [lv for one in conditions + outer for lv in levels_of(one)]
        each_year = any(level.endswith("_of_year") for level in kept)
        has_begun, partials = min(days) <= last, []
        for step in steps[len(outer) :]:
            if isinstance(step, q.Compared):
                partials.append(not self._question.whole_periods and is_partial(days, last))
                days = frozenset(day for day in days if day <= last) if partials[-1] else days
                days = earlier(days, step.unit, step.count, "week" in involved)
            elif isinstance(step, TIME_FUNCTIONS):
                unit, start_of = _window(timeline, step, shown, involved, first)
                days = timeline.up_to(days, unit, last, start_of, each_year)
            else:
                days &= timeline.meeting(step)
        if rule:
            days = days.intersection(*(timeline.meeting(q.Among(level, (one,))) for level, one in of_facts))
            days = _balance_days(rule, days, timeline.dates(fact))
        is_covered = self._question.whole_periods or sum(day < first for day in days) <= SLACK
        return Days(days, any(partials[:1]), has_begun and is_covered)


def _window(timeline, call, shown, involved, first):
    """The unit of a function that reads up to a day, and how to find its first day from that one."""
    if isinstance(call, q.Rolling):
        return call.unit, lambda last: window_start(last, call.count, call.unit)
    if call.function == "running":
        return None, lambda last: first
    unit = TO_DATE[call.function]
    if f"fiscal_{unit}" in PERIODS and any(name.startswith("fiscal") for name in involved):
        unit = f"fiscal_{unit}"
    elif unit == "year" and "week" in shown:
        unit = "iso_year"
    return unit, lambda last: timeline.period(last, unit)[0]


def _balance_days(rule, days, recorded):
    days = sorted(days if rule == "last_known" else days & recorded)
    return frozenset({"first": days[:1], "average": days}.get(rule, days[-1:]))
