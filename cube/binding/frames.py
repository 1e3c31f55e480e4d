"""Time functions: which date role they follow, and the steps that they stand for."""

from collections.abc import Collection, Iterable, Sequence

import msgspec

from starlode.cube import periods
from starlode.cube.bound import Balance, Condition, Frame, Restrict, Shift, Step, ToDate, Trailing
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.star import calendar
from starlode.warehouse.star.formula import Aggregate, Call

MAX_PERIODS = 10_000

TO_DATE = {"ytd": "year", "qtd": "quarter", "mtd": "month", "running": None}
TIME_FUNCTIONS = {*TO_DATE, "previous", "growth", "rolling"}


class Surroundings(msgspec.Struct, frozen=True):
    """What stands round a formula."""

    items: tuple[Call | Condition, ...] = ()  # calls of time functions, and filters, outermost first
    facts: tuple[str, ...] = ()  # all that the outermost call reads
    shown: tuple[Key, ...] = ()  # the keys of the cells in which that call stands

    @property
    def calls(self) -> list[Call]:
        return [item for item in self.items if isinstance(item, Call)]

    def with_filters(self, conditions: Iterable[Condition]) -> "Surroundings":
        return Surroundings((*self.items, *conditions), self.facts, self.shown)

    def with_call(self, call: Call, facts: Iterable[str], shown: Iterable[Key]) -> "Surroundings":
        outermost = (self.facts, self.shown) if self.calls else (tuple(facts), tuple(shown))
        return Surroundings((*self.items, call), *outermost)


def bind_frame(
    catalog: Catalog, leaf: Aggregate, around: Surroundings, shown: Sequence[Key], filtered: Collection[Key]
) -> tuple[Frame | None, tuple[Condition, ...]]:
    """The days that `leaf` reads for a cell, and the filters that are left to test on its rows."""
    calls, items = around.calls, around.items
    if not calls and not leaf.over_time:
        return None, tuple(item for item in items if isinstance(item, Condition))
    role = frame_role(catalog, leaf, around, filtered)
    places = [place for place, item in enumerate(items) if isinstance(item, Call)]
    outer = [item for item in items[: min(places, default=None)] if isinstance(item, Condition)]
    own = {key.column for key in shown if key.owner == role and not key.of_facts}
    tested = [*filtered, *(key for condition in outer for key in condition.keys)]
    involved = own | {key.column for key in tested if key.owner == role}
    steps = [_step(catalog, leaf.fact, role, call, own, involved) for call in calls]
    by_day = "day" in own or any(isinstance(step, Shift) and step.unit == "day" for step in steps)
    if leaf.over_time and "weekday" in involved and not by_day:
        _check_weekdays_stay(calls, steps)
    span = catalog.joint_span(around.facts or [leaf.fact], role)
    frame = Frame(role, span, (), (), weekday_of_facts=not (by_day or leaf.over_time))

    conditions = tuple(condition for condition in outer if chooses_days(frame, condition))
    filters = [condition for condition in outer if condition not in conditions]
    chain: list[Step] = []
    for place, item in enumerate(items[len(outer) :], len(outer)):
        if isinstance(item, Call):
            chain.append(steps[places.index(place)])
        elif (leaf.over_time or place < places[-1]) and chooses_days(frame, item):
            chain.append(Restrict(item))
        else:
            filters.append(item)
    if leaf.over_time:
        chain.append(Balance(leaf.over_time, tuple(key for key in shown if key.of_facts)))
    return msgspec.structs.replace(frame, conditions=conditions, steps=tuple(chain)), tuple(filters)


def chooses_days(frame: Frame, condition: Condition) -> bool:
    """Whether `condition` chooses a cell's days, rather than rows of the fact."""
    if not any(map(frame.governs, condition.keys)):
        return False
    if condition.owners != {frame.role}:
        raise UsageError(
            f"{condition.text!r} ties {frame.role} to other levels, so it chooses no clear periods.",
            hint="With a time function or a balance, give the dates a condition of their own.",
        )
    return True


def frame_role(catalog: Catalog, leaf: Aggregate, around: Surroundings, filtered: Collection[Key]) -> str:
    """The role that the calls name; else the one that the query shows, or filters; else the fact's first."""
    first, calls = catalog.star.facts[leaf.fact].date_role, around.calls
    named = {role for call in calls if (role := time_arguments(catalog, call)[0])}
    named |= {first} if leaf.over_time and first else set()
    if len(named) > 1:
        raise UsageError(f"One measure cannot move along both {' and '.join(sorted(named))}.")
    for keys in (around.shown, filtered):
        roles = [key.owner for key in keys if catalog.is_calendar(key.owner)]
        named = named or set([first] if first and first in roles else roles[:1])
    role = named.pop() if named else first
    if role is None or role not in catalog.links[leaf.fact] or catalog.links[leaf.fact][role].bridge:
        needy = f"{calls[0].function}()" if calls else "A balance"
        raise UsageError(f"{needy} needs the fact {leaf.fact!r} to have the date role {role or 'date'!r}.")
    return role


def whole_number(text: str, function: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= MAX_PERIODS:
        return int(text)
    raise UsageError(f"{function}() needs a whole number from 1 to {MAX_PERIODS:,}, not {text!r}.")


def time_arguments(catalog: Catalog, call: Call) -> tuple[str | None, str | None, int]:
    """A call's role and unit where it names them, and its count."""
    words = list(call.arguments[::-1] if call.function == "rolling" else call.arguments)
    count = whole_number(words[1], call.function) if len(words) > 1 else 1
    if not words:
        return None, None, count
    role, _, unit = words[0].rpartition(".")
    singular = unit.lower().removesuffix("s")
    if singular not in periods.PERIODS:
        if role or call.function not in TO_DATE:
            raise UsageError(f"{unit!r} is not a unit of time.", hint=suggest(unit, periods.PERIODS))
        role, singular = unit, ""
    if role and not catalog.is_calendar(role := catalog.role(role)):
        raise UsageError(f"{call.function}() needs a date role, and {role!r} is not one.")
    return role or None, singular or None, count


def _step(catalog: Catalog, fact: str, role: str, call: Call, own: set[str], involved: set[str]) -> Step:
    _, unit, count = time_arguments(catalog, call)
    if call.function in TO_DATE:
        default = TO_DATE[call.function]
        if unit and unit.removeprefix("fiscal_") != default:
            raise UsageError(f"{call.function}() cannot run to the {unit}.")
        fiscal = default in ("year", "quarter") and any(name.startswith("fiscal_") for name in involved)
        unit = unit or (f"fiscal_{default}" if fiscal else default)
    if unit is None:
        return ToDate(None)
    _check_unit(catalog, fact, role, unit, call.function)
    if call.function in TO_DATE:
        return ToDate("iso_year" if unit == "year" and "week" in own else unit)
    if call.function == "rolling":
        return Trailing(unit, count)
    if "week" in involved and unit in periods.MONTHS:
        if periods.MONTHS[unit] != 12:
            raise UsageError(
                f"{call.function}() cannot go back by the {unit} from weeks, which do not fit into one.",
                hint="Go back by week or by year.",
            )
        return Shift("iso_year", count)
    return Shift(unit, count)


def _check_weekdays_stay(calls: Sequence[Call], steps: Sequence[Step]) -> None:
    """A balance is read on one of the days that its steps end with, so these must be the cell's weekday."""
    for call, step in zip(calls, steps, strict=True):
        if not isinstance(step, Shift) or step.unit not in ("week", "iso_year"):
            raise UsageError(
                f"{call.function}() cannot follow a balance by weekday.",
                hint="Show single days too, or go back by the week.",
            )


def _check_unit(catalog: Catalog, fact: str, role: str, unit: str, function: str) -> None:
    if unit not in catalog.roles[role].columns:
        raise UsageError(f"{role} has no {unit}.", hint="Give the calendar a `fiscal_year_start`.")
    grain = catalog.links[fact][role].grain
    if grain and unit not in (grain, *calendar.COARSER[grain]) and (grain, unit) != ("week", "year"):
        raise UsageError(f"{function}() cannot move the fact {fact!r} by the {unit}: it is kept by {grain}.")
