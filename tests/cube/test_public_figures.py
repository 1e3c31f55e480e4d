"""The published figures of AdventureWorks and Online Retail."""

from decimal import Decimal

import pytest

from tests.cube.projects import load_example

INTERNET, RESELLER = Decimal("29358677.2207"), Decimal("80450596.9823")


@pytest.fixture(scope="module")
def bicycles(tmp_path_factory, shared):
    return load_example(tmp_path_factory.mktemp("adventureworks"), "adventureworks", shared)


@pytest.fixture(scope="module")
def retail(tmp_path_factory, shared):
    return load_example(tmp_path_factory.mktemp("online_retail"), "online_retail", shared)


def test_sales_of_two_facts(bicycles):
    assert bicycles.query("internet_sales", "reseller_sales").rows() == [(INTERNET, RESELLER)]


def test_a_sum_of_two_facts_has_a_value_wherever_either_has(bicycles):
    *cells, total = bicycles.query("sales", "reseller_sales", by="date.month", totals=True).rows()
    assert None in [reseller for _, _, reseller, _ in cells]
    assert sum(sales for _, sales, *_ in cells) == total[1] == INTERNET + RESELLER


def test_a_year_to_date_of_two_facts_keeps_the_one_that_ends_first(bicycles):
    [(_, year)] = bicycles.query("sales", by="date.year", where="date.year=2013").rows()
    assert bicycles.query("ytd(sales)", by="date.month", where="date=2013-12").rows() == [("2013-12", year)]


def test_closing_stock(bicycles):
    stock = dict(bicycles.query("stock", by="date.year").rows())
    assert (stock[2011], stock[2012], stock[2014]) == (261_158, 258_993, 258_981)


def test_a_sale_counts_once_under_each_type_of_reason_and_once_in_the_total(bicycles):
    assert bicycles.query("internet_sales", by="reason.type", totals=True).rows() == [
        ("Marketing", Decimal("27475.82"), ""),
        ("Other", Decimal("18678948.0216"), ""),
        ("Promotion", Decimal("6361828.9528"), ""),
        (None, Decimal("6928545.6463"), ""),
        (None, INTERNET, "reason.type"),
    ]


def test_a_partial_december_is_compared_with_the_same_days(retail):
    def december(**options):
        return retail.query("round(growth(revenue, year), 2)", by="date.month", **options).rows()[-1]

    assert december() == ("2011-12", 0.15, True)
    assert december(whole_periods=True) == ("2011-12", -0.42)


def test_a_comparison_adds_no_period_after_the_last_fact(retail):
    rows = retail.query("previous(revenue, year)", by="date.month").rows()
    assert [month for month, *_ in rows] == ["2011-12"]
