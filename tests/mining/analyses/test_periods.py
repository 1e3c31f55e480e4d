"""Periods and dates in `why` and `forecast`."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from starlode import mining
from starlode.mining.observing.spans import span_before
from starlode.warehouse.errors import UsageError


def daily(first, last):
    days = pd.date_range(first, last) + pd.Timedelta(hours=9)
    return pd.DataFrame({"sold": days, "shop": np.resize(["a", "b"], len(days)), "amount": 1})


def totals(result):
    return result.rows()[0][2:4]


def test_a_period_of_a_table_is_compared_with_the_one_before():
    table = daily("2023-12-20", "2024-04-10")
    assert totals(mining.why(table, "amount", slice="sold=2024-03")) == (29, 31)
    assert totals(mining.why(table, "amount", slice="sold=2024-03-05")) == (1, 1)
    assert totals(mining.why(table, "amount", slice="sold=2024-Q1", against="sold=2024-01..2024-02")) == (
        60,
        91,
    )
    unfinished = mining.why(table, "amount", slice="sold=2024-04")
    assert totals(unfinished) == (10, 10)
    assert "sold=2024-04 is a partial period: the facts end on 2024-04-10." in unfinished.notes
    early = mining.why(table, "amount", slice="sold=2024-01")
    assert "sold=2023-12 is a partial period: the facts start on 2023-12-20." in early.notes


def test_other_conditions_of_a_slice_hold_in_the_period_before():
    table = daily("2024-01-01", "2024-04-30")
    counts = table[table.shop == "a"].groupby(table.sold.dt.month).size()
    assert totals(mining.why(table, "amount", slice=["sold=2024-03", "shop=a"])) == (counts[2], counts[3])


def test_a_monthly_figure_covers_its_month():
    table = pd.DataFrame({"month": pd.period_range("2023-01", "2024-03", freq="M"), "amount": 1})
    assert totals(mining.why(table, "amount", slice="month=2024")) == (3, 3)
    assert not any("unfinished" in note for note in mining.why(table, "amount", slice="month=2024-03").notes)
    assert mining.forecast(table, "amount").rows()[0][:2] == ("2024-04", 1)


def test_an_unfinished_leap_year_is_compared_up_to_the_same_date():
    year, facts = (dt.date(2024, 1, 1), dt.date(2024, 12, 31)), (dt.date(2020, 1, 1), dt.date(2024, 3, 10))
    assert span_before(year, facts) == (dt.date(2023, 1, 1), dt.date(2023, 3, 10))
    assert span_before((year[0], dt.date.max), facts) is None
    assert span_before((dt.date.min, year[1]), facts) is None


def test_midnight_in_a_zone_stays_in_its_month():
    months = pd.date_range("2023-01-01", periods=12, freq="MS", tz="Europe/Paris")
    assert mining.forecast(pd.DataFrame({"month": months, "amount": 5}), "amount").rows()[0][0] == "2024-01"


def test_periods_that_are_cut_out_are_not_learnt_as_zero():
    table = daily("2023-01-01", "2023-12-31")
    with pytest.raises(UsageError, match="cuts 2023-05 out of the middle"):
        mining.forecast(table, "amount", unit="month", where="month(sold) <> 5")
    assert mining.forecast(table, "amount", where="isodow(sold) < 6", horizon=3).rows()[0][1] == 0
    closed = table[table.sold.dt.month != 5]
    assert mining.forecast(closed, "amount", unit="month", where="sold=2023-02..2023-12").rows()


@pytest.mark.parametrize("measure", ["max(shop)", "max(sold)"])
def test_only_a_number_is_forecast(measure):
    with pytest.raises(UsageError, match="is not a number"):
        mining.forecast(daily("2024-01-01", "2024-01-31"), measure)


def test_a_day_that_was_exported_at_noon_is_forecast_and_not_learnt():
    hours = pd.DataFrame({"sold": pd.date_range("2024-01-01", "2024-02-29 23:00", freq="h"), "amount": 1})
    assert mining.forecast(hours, "amount").rows()[0][0] == "2024-03-01"
    result = mining.forecast(hours[:-12], "amount")
    period, expected, *_, so_far = result.rows()[0]
    assert (period, expected, so_far) == ("2024-02-29", pytest.approx(24), 12)
    assert "it has 12 rows, and the Thursdays before it had at least 24" in result.notes[0]
