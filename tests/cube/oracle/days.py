"""The calendar, by Python's own dates."""

import calendar
import datetime as dt
from functools import cache

DAY = dt.timedelta(1)
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12, "fiscal_quarter": 3, "fiscal_year": 12}
PERIODS = ["day", "week", "month", "fiscal_quarter", "quarter", "fiscal_year", "year"]  # finest first
CYCLES = ["weekday", "month_of_year", "quarter_of_year"]


def days_from(first, last):
    return [first + DAY * days for days in range((last - first).days + 1)]


@cache
def members_of(day, fiscal_year_start):
    """The member of each calendar level that holds `day`."""
    if day is None:
        return dict.fromkeys(PERIODS + CYCLES)
    quarter = (day.month + 2) // 3
    iso = day.isocalendar()
    fiscal_year = day.year + (day.month >= fiscal_year_start)
    return {
        "day": day,
        "week": f"{iso.year}-W{iso.week:02}",
        "month": f"{day.year}-{day.month:02}",
        "quarter": f"{day.year}-Q{quarter}",
        "year": day.year,
        "fiscal_quarter": f"FY{fiscal_year}-Q{(day.month - fiscal_year_start) % 12 // 3 + 1}",
        "fiscal_year": fiscal_year,
        "weekday": WEEKDAYS[day.weekday()],
        "month_of_year": day.month,
        "quarter_of_year": quarter,
    }


@cache
def period_of(day, unit, fiscal_year_start):
    """The first and last day of the period of `unit` that holds `day`."""
    member = members_of(day, fiscal_year_start)[unit]
    first = last = day
    while members_of(first - DAY, fiscal_year_start)[unit] == member:
        first -= DAY
    while members_of(last + DAY, fiscal_year_start)[unit] == member:
        last += DAY
    return first, last


def month_before(day, months):
    """The days of the month that is `months` before that of `day`."""
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    return [dt.date(year, month + 1, number + 1) for number in range(calendar.monthrange(year, month + 1)[1])]
