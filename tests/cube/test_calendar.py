"""Periods in Python are those of the calendar in SQL."""

import datetime as dt
import itertools

import duckdb
import pytest

from starlode.cube import periods
from starlode.warehouse.star.calendar import calendar_columns

DAYS = "(SELECT DATE '2014-01-01' + CAST(range AS INTEGER) AS day FROM range(9 * 365))"


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize("fiscal_year_start", range(1, 13))
def test_each_period_has_the_calendars_label_and_days(connection, fiscal_year_start):
    columns = calendar_columns(fiscal_year_start)
    for level in set(periods.PERIODS) & set(columns):
        select = f"SELECT {columns[level]}, min(day), max(day) FROM {DAYS} GROUP BY 1 ORDER BY 2"
        found = connection.sql(select).fetchall()[1:-1]
        for (label, first, last), (_, *following) in itertools.pairwise(found):
            assert periods.parse_period(str(label), level, fiscal_year_start) == (first, last)
            for day in first, last:
                assert periods.label(day, level, fiscal_year_start) == label
                assert periods.period_of(day, level, fiscal_year_start) == (first, last)
                assert periods.period_of(day, level, fiscal_year_start, offset=1) == tuple(following)


def test_an_iso_year_ends_with_its_last_week():
    assert periods.end_of(dt.date(2021, 1, 1), "iso_year") == dt.date(2021, 1, 3)
    assert periods.end_of(dt.date(2019, 12, 30), "iso_year") == dt.date(2021, 1, 3)
    assert periods.end_of(dt.date(2019, 12, 29), "iso_year") == dt.date(2019, 12, 29)


@pytest.mark.parametrize(
    ("text", "level"), [("2021-W53", "week"), ("2021-02-29", "day"), ("2021-13", "month"), ("0000", "year")]
)
def test_a_period_that_does_not_exist_is_not_read(text, level):
    assert periods.parse_period(text, level) is None


def test_periods_stop_at_the_ends_of_the_calendar():
    assert periods.period_of(dt.date.max, "week")[1] == dt.date.max
    assert periods.period_of(dt.date.min, "fiscal_year", 4)[0] == dt.date.min
