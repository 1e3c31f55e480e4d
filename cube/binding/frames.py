"""Time functions: which date role they follow, and the steps that they stand for."""

from collections.abc import Collection, Sequence

from starlode.cube import periods
from starlode.cube.bound import Balance, Condition, Extend, Frame, Restrict, Shift, Step
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key
from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.star import calendar
from starlode.warehouse.star.formula import Aggregate, Call

MAX_PERIODS = 10_000

TO_DATE = {"ytd": "year", "qtd": "quarter", "mtd": "month", "running": None}
TIME_FUNCTIONS = {*TO_DATE, "previous", "growth", "rolling"}

# What stands round an aggregate, outermost first: calls of time functions, and filters.
Surroundings = tuple[Call | Condition, ...]


def bind_frame(
    catalog: Catalog, leaf: Aggregate, around: Surroundings, shown: Sequence[Key], filtered: Collection[Key]
) -> tuple[Frame | None, tuple[Condition, ...]]:
    """The days that `leaf` reads for a cell, and the filters that are left to test on its rows."""
    calls = [item for item in around if isinstance(item, Call)]
    if not calls and not leaf.over_time:
        return None, tuple(item for item in around if isinstance(item, Condition))
    role = frame_role(catalog, leaf, calls, shown, filtered)
    own = {key.column for key in shown if key.owner == role and not key.of_facts}
    involved = own | {key.column for key in filtered if key.owner == role}
    steps = {id(call): _step(catalog, leaf.fact, role, call, own, involved) for call in calls}
    by_day = "day" in own or any(isinstance(step, Shift) and step.unit == "day" for step in steps.values())
    frame = Frame(role, (), weekday_of_facts=not (by_day or leaf.over_time))
    chain: list[Step] = []
    filters: list[Condition] = []
    for position, item in enumerate(around):
        if isinstance(item, Call):
            chain.append(steps[id(item)])
        elif (leaf.over_time or any(isinstance(i, Call) for i in around[position:])) and chooses_days(
            frame, item
        ):
            chain.append(Restrict(item))
        else:
            filters.append(item)
    chain += [Balance(leaf.over_time)] if leaf.over_time else []
    return Frame(role, tuple(chain), frame.weekday_of_facts), tuple(filters)


def chooses_days(frame: Frame, condition: Condition) -> bool:
    """Whether `condition` chooses a cell's days, rather than rows of the fact."""
    if not any(map(frame.governs, condition.keys)):
        return False
    if condition.owners != {frame.role}:
        raise UsageError(
            f"{condition.text!r} ties {frame.role} to other levels, so it does not say which periods to show.",
            hint="With a time function or a balance, give the dates a condition of their own.",
        )
    return True


def frame_role(
    catalog: Catalog, leaf: Aggregate, calls: Sequence[Call], shown: Sequence[Key], filtered: Collection[Key]
) -> str:
    """The role that the calls name; else the one that the query shows, or filters; else the fact's first."""
    first = catalog.star.facts[leaf.fact].date_role
    named = {role for call in calls if (role := _arguments(catalog, call)[0])}
    named |= {first} if leaf.over_time and first else set()
    if len(named) > 1:
        raise UsageError(f"One measure cannot move along both {' and '.join(sorted(named))}.")
    for keys in (shown, filtered):
        roles = [key.owner for key in keys if catalog.is_calendar(key.owner)]
        named = named or set([first] if first and first in roles else roles[:1])
    role = named.pop() if named else first
    if role is None or role not in catalog.links[leaf.fact] or catalog.links[leaf.fact][role].bridge:
        raise UsageError(
            f"{calls[0].function}() needs the fact {leaf.fact!r} to have the date role {role or 'date'!r}."
        )
    return role


def whole_number(text: str, function: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= MAX_PERIODS:
        return int(text)
    raise UsageError(f"{function}() needs a whole number from 1 to {MAX_PERIODS:,}, not {text!r}.")


def _arguments(catalog: Catalog, call: Call) -> tuple[str | None, str | None, int]:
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
    _, unit, count = _arguments(catalog, call)
    if call.function in TO_DATE:
        default = TO_DATE[call.function]
        if unit and unit.removeprefix("fiscal_") != default:
            raise UsageError(f"{call.function}() cannot run to the {unit}.")
        fiscal = default in ("year", "quarter") and any(name.startswith("fiscal_") for name in involved)
        unit = unit or (f"fiscal_{default}" if fiscal else default)
    if unit is None:
        return Extend(None)
    _check_unit(catalog, fact, role, unit, call.function)
    if call.function in TO_DATE:
        return Extend("iso_year" if unit == "year" and "week" in own else unit)
    if call.function == "rolling":
        finer = periods.PERIODS[: periods.PERIODS.index(unit)]
        return Extend(unit, count, trailing=bool(involved & set(finer) & set(periods.DAYS)))
    if "week" in involved and unit in periods.MONTHS:
        if periods.MONTHS[unit] != 12:
            raise UsageError(f"A week has no like one a {unit} earlier.", hint="Go back by week or by year.")
        return Shift("iso_year", count)
    return Shift(unit, count)


def _check_unit(catalog: Catalog, fact: str, role: str, unit: str, function: str) -> None:
    if unit not in catalog.roles[role].columns:
        raise UsageError(f"{role} has no {unit}.", hint="Give the calendar a `fiscal_year_start`.")
    grain = catalog.links[fact][role].grain
    if grain and unit not in (grain, *calendar.COARSER[grain]) and (grain, unit) != ("week", "year"):
        raise UsageError(f"{function}() cannot move the fact {fact!r} by the {unit}: it is kept by {grain}.")
