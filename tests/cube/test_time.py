"""Time functions, balances and relative dates, on figures small enough to check by eye."""

import datetime as dt
from zoneinfo import ZoneInfo

import pytest

from tests.cube.projects import load, refusal
from tests.waiting import stop_the_clock

MODEL = """
    sources: {sales: sales.csv, refunds: refunds.csv, counts: counts.csv}
    dimensions:
      date: {type: date, fiscal_year_start: 4}
      shop: {source: sales, key: shop}
    facts:
      sales:
        source: sales
        dimensions: {date: day, shop: shop}
        measures: {profit: sum(profit), lines: count(*)}
      refunds:
        source: refunds
        dimensions: {date: day, shop: shop}
        measures: {refunded: sum(amount)}
      counts:
        source: counts
        dimensions: {date: day, shop: shop}
        measures:
          closing: {sql: sum(units), over_time: last}
          opening: {sql: sum(units), over_time: first}
          mean_stock: {sql: sum(units), over_time: average}
          on_hand: {sql: sum(units), over_time: last_known}
"""
SALES = """
    day,shop,profit
    2020-01-20,A,1
    2020-02-28,A,2
    2020-02-29,A,4
    2020-03-31,A,8
    2020-04-05,A,16
    2020-04-25,B,32
    2020-06-10,A,-10
    2020-07-10,A,-30
    2021-01-01,A,64
    2021-02-28,A,128
    2021-04-09,A,256
"""
REFUNDS = "day,shop,amount\n2020-02-01,A,1\n2021-01-15,A,5\n"
COUNTS = "day,shop,units\n2020-01-10,A,10\n2020-01-10,B,5\n2020-01-20,A,7\n2020-03-15,B,2\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return load(tmp_path_factory.mktemp("time"), MODEL, sales=SALES, refunds=REFUNDS, counts=COUNTS)


def by(shop, level, formula, *where, **options):
    return {row[0]: row[1] for row in shop.query(formula, by=level, where=where, **options).rows()}


def test_a_date_filter_chooses_the_cells_and_not_what_is_read(shop):
    assert by(shop, "date.month", "ytd(profit)", "date=2020-04") == {"2020-04": 63}
    assert by(shop, "date.month", "previous(profit, year)", "date=2021-02") == {"2021-02": 6}


def test_a_filter_round_a_function_chooses_cells_as_a_condition_does(shop):
    assert shop.query("ytd(profit) filter (where date=2020-04)").rows() == [(63,)]
    assert shop.query("ytd(profit filter (where date.month_of_year=2))", where="date=2020-04").rows() == [
        (6,)
    ]


def test_the_period_before_a_gap_is_not_the_previous_one(shop):
    rows = shop.query(
        "profit", "previous(profit, month)", by="date.month", where="date=2020-05..2020-06"
    ).rows()
    assert rows == [("2020-05", None, 48, False), ("2020-06", -10, None, False)]


def test_a_whole_month_compares_with_a_whole_month_and_a_day_with_the_same_day(shop):
    assert by(shop, "date.month", "previous(profit, month)", "date=2020-04") == {"2020-04": 8}
    days = by(shop, "date.day", "previous(profit, year)", "date=2021-02-27..2021-03-01")
    assert days == {dt.date(2021, 2, 28): 2}


def test_a_loss_that_deepens_is_a_fall(shop):
    assert by(shop, "date.month", "growth(profit, month)", "date=2020-07") == {"2020-07": -2}


def test_a_member_with_facts_only_in_the_earlier_period_appears(shop):
    rows = shop.query("profit", "previous(profit, month)", by="shop", where="date=2020-05").rows()
    assert rows == [("A", None, 16, False), ("B", None, 32, False)]


def test_a_partial_last_period_is_compared_with_the_same_days_and_marked(shop):
    april = {"by": "date.month", "where": "date=2021-04"}
    assert shop.query("previous(profit, year)", **april).rows() == [("2021-04", 16, True)]
    assert shop.query("previous(profit, year)", **april, whole_periods=True).rows() == [("2021-04", 48)]
    assert shop.query("previous(sum(profit per shop), year)", **april).rows() == [("2021-04", 16, True)]
    assert "* Partial period" in shop.query("growth(profit, year)", **april).to_text()


def test_growth_on_a_partial_first_period_is_empty(shop):
    assert by(shop, "date.month", "growth(profit, year)", "date=2021-01") == {"2021-01": None}
    assert by(shop, "date.month", "growth(profit + 100, year)", "date=2021-01") == {"2021-01": None}
    assert by(shop, "date.month", "growth(profit, year)", "date=2021-01", whole_periods=True) == {
        "2021-01": 63
    }


def test_periods_after_the_last_fact_appear_only_where_they_are_named(shop):
    assert max(by(shop, "date.month", "previous(profit, year)")) == "2021-04"
    assert max(by(shop, "date.month", "previous(profit, year)", "date.year=2021")) == "2021-04"
    assert by(shop, "date.month", "previous(profit, year)", "date=2021-06..2021-08") == {
        "2021-06": -10,
        "2021-07": -30,
    }


def test_a_fact_that_ends_early_still_counts_in_later_periods(shop):
    assert by(shop, "date.month", "ytd(profit - refunded)", "date.year=2021")["2021-04"] == 443
    assert shop.query("profit", "ytd(refunded)", "on_hand", by="date.month").rows()[-1] == (
        "2021-04",
        256,
        5,
        9,
    )


def test_a_rolling_window_ends_with_the_cell_whatever_its_unit(shop):
    assert by(shop, "date.month", "rolling(profit, 1, year)", "date=2021-02") == {"2021-02": 208}
    assert by(shop, "date.month", "rolling(profit, 1, week)", "date=2020-04") == {"2020-04": 32}
    assert by(shop, "date.day", "rolling(profit, 1, month)", "date=2020-03-28") == {dt.date(2020, 3, 28): 4}


def test_totals_to_date_by_day_start_again_with_each_period(shop):
    days = ["date.day=2020-03-31,2020-04-05,2020-12-31,2021-01-01"]
    assert list(by(shop, "date.day", "running(profit)", *days).values()) == [15, 31, 23, 87]
    assert list(by(shop, "date.day", "ytd(profit)", *days).values()) == [15, 31, 23, 64]
    assert list(by(shop, "date.day", "ytd(profit, fiscal_year)", *days).values()) == [15, 16, 8, 72]


def test_weeks_are_a_hierarchy_of_their_own(shop):
    assert by(shop, "date.week", "profit", "date=2021-01-01") == {"2020-W53": 64}
    assert shop.query("profit", by="date.week").roll_up("date").result().columns == ["profit"]
    assert "Go back by week or by year." in refusal(shop.query, "previous(profit, month)", by="date.week")


def test_a_fiscal_year_is_named_for_its_end(shop):
    assert by(shop, "date.fiscal_year", "profit") == {2020: 15, 2021: 200, 2022: 256}
    assert by(shop, "date.fiscal_quarter", "ytd(profit)", "date.fiscal_year=2021")["FY2021-Q4"] == 200


def test_a_balance_is_read_on_one_date_for_every_member(shop):
    rows = shop.query("closing", "opening", "mean_stock", by="shop", where="date=2020-01", totals=True).rows()
    assert rows == [("A", 7, 10, 8.5, ""), ("B", None, 5, 2.5, ""), (None, 7, 15, 11, "shop")]


def test_last_known_carries_each_balance_forward(shop):
    assert by(shop, "date.month", "on_hand") == {"2020-01": 12, "2020-02": 12, "2020-03": 9}


def test_month_end_balances_can_be_averaged_over_a_window(shop):
    formula = "rolling(avg(closing per date.month), 3, month)"
    assert by(shop, "date.month", formula, "date=2020-03") == {"2020-03": 4.5}


def test_the_other_row_of_each_period_has_time_functions(shop):
    options = {"by": ["date.year", "shop"], "per": "date.year", "top": 1, "other": True}
    assert shop.query("running(profit)", **options).rows() == [
        (2020, "B", 32, ""),
        (2020, None, -9, "shop, other"),
        (2021, "A", 439, ""),
        (2021, None, 32, "shop, other"),
    ]


def test_latest_counts_back_from_the_last_fact(shop):
    assert by(shop, "date.month", "profit", "date=latest 3 months") == {"2021-02": 128, "2021-04": 256}
    assert by(shop, "date.month", "refunded", "date=latest month") == {"2021-01": 5}


def test_a_period_outside_the_facts_gets_a_note(shop):
    [note] = shop.query("profit", where="date=this year").result().notes
    assert note == "date=this year is outside sales, whose date runs from 2020-01-20 to 2021-04-09."


def test_a_condition_that_ties_dates_to_other_levels_is_refused(shop):
    assert "chooses no clear periods" in refusal(
        shop.query, "ytd(profit)", where="date.year = 2020 or shop = 'A'"
    )


ZONED = """
    time_zone: {zone}
    sources: {{sales: sales.csv}}
    dimensions: {{date: {{type: date}}}}
    facts:
      sales: {{source: sales, dimensions: {{date: at}}, measures: {{lines: count(*)}}}}
"""


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_models_time_zone_decides_the_day_of_a_fact_and_today(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    now = dt.datetime(2024, 5, 16, 10, 30, tzinfo=dt.UTC)  # the 17th in one zone, the 15th in the other
    stop_the_clock(monkeypatch, "starlode.cube.binding.dates", now)
    instants = [now - dt.timedelta(days) for days in range(500)]
    warehouse = load(
        tmp_path, ZONED.format(zone=zone), sales=[["at"], *([at.isoformat()] for at in instants)]
    )
    today = now.astimezone(ZoneInfo(zone)).date()

    def days(condition):
        found = list(by(warehouse, "date.day", "lines", condition))
        return found[0], found[-1]

    yesterday, first = today - dt.timedelta(1), today.replace(day=1)
    assert days("date=today") == (today, today)
    assert days("date=yesterday") == (yesterday, yesterday)
    assert days("date=last 7 days") == (today - dt.timedelta(7), yesterday)
    assert days("date=this month") == (first, today)
    assert days("date=this week") == (today - dt.timedelta(today.weekday()), today)
    assert days("date=last 3 months") == ((first - dt.timedelta(80)).replace(day=1), first - dt.timedelta(1))


def test_a_condition_reads_an_instant_on_the_models_clock(tmp_path):
    model = """
    sources: {lines: lines.csv}
    facts: {sales: {source: lines, attributes: [paid], measures: {lines: count(*)}}}
    time_zone: Asia/Tokyo
    """
    shop = load(
        tmp_path, model, lines="paid\n2024-03-01T23:30:00Z\n2024-03-01T08:00:00Z\n2024-03-01T08:30:00Z\n"
    )
    assert shop.query("lines", where="hour(sales.paid) = 8").rows() == [(1,)]
    for moment, _ in shop.query("lines", by="sales.paid").rows():
        assert shop.query("lines", where=f"sales.paid={moment}").rows() == [(1,)]
    assert shop.query("lines", where="sales.paid=2024-03-02 08:30:00").rows() == [(1,)]
