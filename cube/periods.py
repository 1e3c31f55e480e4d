"""Calendar periods as spans of days, and their labels."""

import datetime as dt
import re
from contextlib import suppress

Span = tuple[dt.date, dt.date]  # the first day and the last

# Each level whose members are periods, finest first, with its length in months or else in days.
MONTHS = {"month": 1, "fiscal_quarter": 3, "quarter": 3, "fiscal_year": 12, "year": 12}
DAYS = {"day": 1, "week": 7}
PERIODS = (*DAYS, *MONTHS)

# The levels whose members come round again, with the period that each recurrence is.
CYCLES = {"weekday": "day", "month_of_year": "month", "quarter_of_year": "quarter"}

EXAMPLES = {
    "day": "2011-09-30",
    "week": "2011-W37",
    "month": "2011-09",
    "fiscal_quarter": "FY2012-Q2",
    "quarter": "2011-Q3",
    "fiscal_year": "2012",
    "year": "2011",
}

_LABELS = {
    "day": r"(\d{4})[-/](\d\d?)[-/](\d\d?)",
    "week": r"(\d{4})[- ]?W(\d\d?)",
    "month": r"(\d{4})[-/](\d\d?)",
    "fiscal_quarter": r"FY ?(\d{4})[- ]?Q([1-4])",
    "quarter": r"(\d{4})[- ]?Q([1-4])",
    "year": r"(\d{4})",
    "fiscal_year": r"(?:FY ?)?(\d{4})",
}

# None may match a range (`1..2024`) or a list of numbers (`5,2024`).
_SPELLINGS = (
    r"(?P<part>[qw]?\d\d?)(?:[-./]| +)(?P<year>\d{4})",  # 02/2024, Q1 2024
    r"(?:(?P<day>\d\d?)(?:[-.]|\.? +))?(?P<part>[a-z]{3,9})(?:[-./]|[.,]? +)(?P<year>\d{4})",  # 5 Feb 2024
    r"(?P<part>[a-z]{3,9})\.? +(?P<day>\d\d?),? +(?P<year>\d{4})",  # Feb 5, 2024
)

MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def months_ahead(level: str, fiscal_year_start: int) -> int:
    """How many months a level's year is ahead of the calendar's."""
    return (13 - fiscal_year_start) % 12 if level.startswith("fiscal_") else 0


def period_of(day: dt.date, level: str, fiscal_year_start: int = 1, offset: int = 0) -> Span:
    """The period that holds `day`, or the one `offset` periods later."""
    if level in DAYS:
        first = day.toordinal() - (day.weekday() if level == "week" else 0) + offset * DAYS[level]
        return _day(first), _day(first + DAYS[level] - 1)
    length, month = MONTHS[level], day.year * 12 + day.month - 1
    first = month - (month + months_ahead(level, fiscal_year_start)) % length + offset * length
    return _day(_start_of(first)), _day(_start_of(first + length) - 1)


def end_of(day: dt.date, unit: str, fiscal_year_start: int = 1) -> dt.date:
    """The last day of the period that holds `day`. `unit` may also be a cycle, or `iso_year`."""
    if unit == "iso_year":  # 28 December is always in the last week
        day, unit = dt.date(day.isocalendar().year, 12, 28), "week"
    return period_of(day, CYCLES.get(unit, unit), fiscal_year_start)[1]


def label(day: dt.date, level: str, fiscal_year_start: int = 1) -> object:
    """The member of `level` that holds `day`, as the calendar's table has it."""
    year, month = divmod(day.year * 12 + day.month - 1 + months_ahead(level, fiscal_year_start), 12)
    return {
        "day": day,
        "week": "{:04}-W{:02}".format(*day.isocalendar()),
        "month": f"{year:04}-{month + 1:02}",
        "fiscal_quarter": f"FY{year:04}-Q{month // 3 + 1}",
        "quarter": f"{year:04}-Q{month // 3 + 1}",
    }.get(level, year)


def level_of(text: str) -> str | None:
    """The level that `text` is spelt as a member of."""
    text = _as_label(text)
    return next((level for level, form in _LABELS.items() if re.fullmatch(form, text, re.IGNORECASE)), None)


def parse_period(text: str, level: str, fiscal_year_start: int = 1) -> Span | None:
    if match := re.fullmatch(_LABELS[level], _as_label(text), re.IGNORECASE):
        year, *rest = map(int, match.groups())
        with suppress(ValueError):
            if level == "day":
                day = dt.date(year, *rest)
            elif level == "week":
                day = dt.date.fromisocalendar(year, rest[0], 1)
            else:
                start = dt.date(year, (rest[0] - 1) * MONTHS[level] + 1 if rest else 1, 1)
                day = period_of(start, "month", offset=-months_ahead(level, fiscal_year_start))[0]
            return period_of(day, level, fiscal_year_start)
    return None


def key_of(day: dt.date) -> int:
    return day.year * 10000 + day.month * 100 + day.day


def day_of(key: int) -> dt.date:
    return dt.date(key // 10000, key // 100 % 100, key % 100)


def _as_label(text: str) -> str:
    """A period as people write it, as a label. `01/02/2024` is left alone, since it could be two days."""
    for spelling in _SPELLINGS:
        if match := re.fullmatch(spelling, text.lower()):
            year, part, day = match["year"], match["part"], match.groupdict().get("day")
            months = (str(n) for n, name in enumerate(MONTH_NAMES, 1) if name.lower().startswith(part))
            return "-".join(filter(None, (year, next(months, part), day)))
    return text


def _start_of(month: int) -> int:
    """The ordinal of the first day of a month, counted from year 0."""
    if not dt.MINYEAR <= month // 12 <= dt.MAXYEAR:
        return 1 if month < 12 else dt.date.max.toordinal() + 1
    return dt.date(month // 12, month % 12 + 1, 1).toordinal()


def _day(ordinal: int) -> dt.date:
    return dt.date.fromordinal(min(max(ordinal, 1), dt.date.max.toordinal()))
