"""Conditions on a calendar, whose members exist whether or not they have facts."""

import datetime as dt
import re
from collections.abc import Sequence

from starlode.cube import periods
from starlode.cube.binding.members import UNKNOWN, NoSuchMember, among
from starlode.cube.bound import Condition
from starlode.cube.catalog import Catalog
from starlode.cube.levels import Key, Level
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import literal
from starlode.warehouse.star.calendar import WEEKDAYS

_CYCLE_NAMES = {
    "weekday": WEEKDAYS,
    "month_of_year": periods.MONTH_NAMES,
    "quarter_of_year": ("Q1", "Q2", "Q3", "Q4"),
}
_RELATIVE = re.compile(r"(this|last|latest)(?: +([1-9]\d{0,4}))?(?: +([a-z_ ]+?)s?)?")
_SYNONYMS = {"today": "this day", "yesterday": "last day"}


def in_dates(
    catalog: Catalog, level: Level, names: Sequence[str], text: str, *, negated: bool = False
) -> Condition:
    key = _key_for(catalog, level, names)
    known = [name for name in names if name.lower() not in (UNKNOWN, "")]
    unknown = [None] if len(known) < len(names) else []
    if key.column in periods.CYCLES:
        values = [_cycle_member(key, _cycle_position(key, name)) for name in known]
        return among({key: [*values, *unknown]}, text, negated=negated)
    spans = tuple(_span(catalog, key, name) for name in known)
    labels = [_label(catalog, key, first) for first, _ in spans]
    parts = among({key: [*labels, *unknown]}, text, negated=negated).parts
    return Condition(parts, text, () if negated or unknown else spans)


def within_dates(catalog: Catalog, level: Level, limits: Sequence[tuple[str, str]], text: str) -> Condition:
    key = _key_for(catalog, level, [name for _, name in limits])
    if key.column in periods.CYCLES:
        return _within_cycle(key, limits, text)
    first, last = dt.date.min, dt.date.max
    for operator, name in limits:
        day = _span(catalog, key, name)[0]
        start, end = periods.period_of(
            day, key.column, _start(catalog, key), {">": 1, "<": -1}.get(operator, 0)
        )
        first, last = (start, last) if operator.startswith(">") else (first, end)
    if first > last:
        raise UsageError(f"The range in {text!r} runs backwards.", hint="Put the earlier period first.")
    return _between(catalog, key, (first, last), text)


def relative_dates(
    catalog: Catalog, level: Level, value: str, text: str, facts: Sequence[str]
) -> Condition | None:
    """`this month`, `last 3 months` (whole ones, before today's) or `latest 3 months` (with facts)."""
    match = _RELATIVE.fullmatch(_SYNONYMS.get(value.lower(), value.lower()))
    if not match:
        return None
    role, count = level.owner, int(match[2] or 1)
    key = Key(role, (match[3] or level.keys[0].column).replace(" ", "_"))
    if key.column not in periods.PERIODS or key.column not in catalog.roles[role].columns:
        raise UsageError(f"Cannot read {value!r}.", hint=f"Write, for example, {role}=last 3 months.")
    span = catalog.joint_span(facts, role)
    anchor = span[1] if match[1] == "latest" and span else today(catalog)
    back = 1 if match[1] == "last" else 0
    first, last = (
        periods.period_of(anchor, key.column, _start(catalog, key), -n) for n in (back + count - 1, back)
    )
    return _between(catalog, key, (first[0], last[1]), text)


def today(catalog: Catalog) -> dt.date:
    import zoneinfo

    return dt.datetime.now(zoneinfo.ZoneInfo(catalog.model.time_zone)).date()


def _key_for(catalog: Catalog, level: Level, names: Sequence[str]) -> Key:
    """After a bare role, the spelling of the members tells their level."""
    if level.name != level.owner:
        return level.keys[0]
    spelt = periods.level_of(names[0]) if names else None
    if names and not spelt and names[0].lower() not in (UNKNOWN, ""):
        hint = "Write it like 2011, 2011-Q3, 2011-09, Sep 2011, 2011-W37, 2011-09-30 or `last month`."
        raise NoSuchMember(f"{level.name} has no member {names[0]!r}.", hint=hint)
    return Key(level.owner, spelt if spelt and spelt in catalog.roles[level.owner].columns else "day")


def _between(catalog: Catalog, key: Key, span: periods.Span, text: str) -> Condition:
    low, high = (literal(_label(catalog, key, day)) for day in span)
    if span[0] == dt.date.min or span[1] == dt.date.max:
        return Condition((key, f" <= {high}" if span[0] == dt.date.min else f" >= {low}"), text, (span,))
    return Condition((key, f" BETWEEN {low} AND {high}"), text, (span,))


def _span(catalog: Catalog, key: Key, name: str) -> periods.Span:
    if span := periods.parse_period(name, key.column, _start(catalog, key)):
        return span
    raise NoSuchMember(
        f"{key.name} has no member {name!r}.", hint=f"Write it like {periods.EXAMPLES[key.column]}."
    )


def _label(catalog: Catalog, key: Key, day: dt.date) -> object:
    return periods.label(day, key.column, _start(catalog, key))


def _start(catalog: Catalog, key: Key) -> int:
    return catalog.roles[key.owner].fiscal_year_start


def _within_cycle(key: Key, limits: Sequence[tuple[str, str]], text: str) -> Condition:
    """A range that runs backwards goes round: Saturday..Monday is three days."""
    size = len(_CYCLE_NAMES[key.column])
    low, high = 1, size
    for operator, name in limits:
        position = _cycle_position(key, name) + {">": 1, "<": -1}.get(operator, 0)
        low, high = (position, high) if operator.startswith(">") else (low, position)
    if low > high and len(limits) == 1:
        raise UsageError(f"No member of {key.name} meets {text!r}.")
    positions = range(low, high + 1 + (size if low > high else 0))
    return among({key: [_cycle_member(key, (position - 1) % size + 1) for position in positions]}, text)


def _cycle_position(key: Key, name: str) -> int:
    names = _CYCLE_NAMES[key.column]
    for position, full in enumerate(names, 1):
        numbers = () if key.column == "weekday" else (str(position), f"{position:02}")
        if name.lower() in (full.lower(), full[:3].lower(), *numbers):
            return position
    members = (_cycle_member(key, 1), _cycle_member(key, len(names)))
    raise NoSuchMember(
        f"{key.name} has no member {name!r}.", hint="Its members run from {} to {}.".format(*members)
    )


def _cycle_member(key: Key, position: int) -> object:
    return WEEKDAYS[position - 1] if key.column == "weekday" else position
