"""A date role's value as a time and as a calendar key."""

from starlode.etl.values import EARLIEST, LATEST, as_time, is_time, is_undated
from starlode.warehouse.star.calendar import date_key
from starlode.warehouse.star.star import UNKNOWN_KEY


def role_time(sql: str, kind: str, grain: str | None, fiscal_year_start: int) -> str:
    """The time that the value means, or the start of its period; NULL if it means none."""
    time = as_time(sql, kind)
    if grain is None:
        return time
    # A fiscal year is named for the year in which it ends, so it starts this much before that one.
    months = (13 - fiscal_year_start) % 12 if grain.startswith("fiscal_") else 0
    ahead, unit = f"INTERVAL {months} MONTH", grain.removeprefix("fiscal_")
    start = f"CAST(date_trunc('{unit}', {time} + {ahead}) AS TIMESTAMP)"
    if not is_time(kind):
        text = rf"regexp_replace(upper(trim(CAST({sql} AS VARCHAR))), '^FY|\.0+$', '', 'g')"
        start = f"coalesce({_labelled(text, unit)}, {start})"
    return f"{start} - {ahead}"


def role_key(time: str, undated: str) -> str:
    """NULL for a value that is neither a date nor empty."""
    known = f"{time} BETWEEN {EARLIEST} AND {LATEST}"
    return f"CASE WHEN {known} THEN {date_key(time)} WHEN {undated} THEN {UNKNOWN_KEY} END"


def role_undated(sql: str, kind: str) -> str:
    return f"({is_undated(sql, kind)} OR isinf({sql}))" if is_time(kind) else is_undated(sql, kind)


def _labelled(text: str, unit: str) -> str:
    """The start of the period that a calendar label names: 2011, 2011-Q3, 2011-09, 201109, 2011-W37."""
    pattern, start = {
        "year": (r"(\d{4})()", "make_date({year}, 1, 1)"),
        "quarter": (r"(\d{4})[- ]?Q?([1-4])", "make_date({year}, {part} * 3 - 2, 1)"),
        "month": (r"(\d{4})[-/]?(\d\d?)", "make_date({year}, {part}, 1)"),
        "week": (
            r"(\d{4})[- ]?W?(0?[1-9]|[1-4]\d|5[0-3])",
            "date_trunc('week', make_date({year}, 1, 4)) + to_weeks({part} - 1)",
        ),
    }[unit]
    year, part = (f"TRY_CAST(regexp_extract({text}, '^{pattern}$', {group}) AS INTEGER)" for group in (1, 2))
    return f"CAST(try({start.format(year=year, part=part)}) AS TIMESTAMP)"
