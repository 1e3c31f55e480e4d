"""The calendar in SQL, made from a series of days, since cells may lie where the stored one has none."""

from starlode.cube import periods
from starlode.cube.levels import Key
from starlode.cube.plan import Days
from starlode.cube.rendering.statement import Statement, where
from starlode.warehouse.quoting import literal
from starlode.warehouse.star.calendar import calendar_columns


def all_days(statement: Statement, days: Days, *tests: str) -> str:
    """FROM and WHERE for `days`, as `calendar.day`."""
    own = [c.sql(lambda key: of_day(statement, key, "calendar.day")) for c in days.conditions]
    series = each_day(literal(days.start), literal(days.end))
    return f"FROM (\n  SELECT {series}\n) AS calendar\n{where([*own, *tests])}".rstrip()


def is_shown(days: Days) -> str:
    """Whether `calendar.day` makes its period appear."""
    test = f"calendar.day <= {literal(days.horizon)}"
    return f"({test} OR calendar.day >= {literal(days.named_from)})" if days.named_from else test


def of_day(statement: Statement, key: Key, day: str) -> str:
    """The member of a calendar's level that holds `day`."""
    sql = calendar_columns(statement.catalog.roles[key.owner].fiscal_year_start, day)[key.column]
    return f"({sql})" if "||" in sql else sql


def each_day(first: str, last: str) -> str:
    return f"CAST(unnest(generate_series({first}, {last}, INTERVAL 1 DAY)) AS DATE) AS day"


def start_of(day: str, unit: str, fiscal_year_start: int) -> str:
    """The first day of the period that holds `day`, as a timestamp."""
    part = unit.removeprefix("fiscal_").replace("_", "")
    if ahead := periods.months_ahead(unit, fiscal_year_start):
        return f"date_trunc('{part}', {day} + INTERVAL {ahead} MONTH) - INTERVAL {ahead} MONTH"
    return f"date_trunc('{part}', {day})"
