"""Aggregates are never stale, and a load rewrites no more of them than it must."""

from decimal import Decimal

import pytest

import starlode
from tests.cube.aggregates.shop import PRODUCTS, SALES, both_ways, files_of, load_shop
from tests.cube.projects import load

TWO = "[[date.month, product.name], [product.category, sales.buyer]]"


def test_new_facts_are_one_file_that_all_aggregates_share(tmp_path):
    before = files_of(load_shop(tmp_path, declared=TWO))
    shop = load_shop(tmp_path, [*SALES, (6, "2024-03-01", 3, "d", "1.00")], declared=TWO)
    [(first, change), (second, same)] = files_of(shop)
    assert [(first,), (second,)] == before
    assert change == same and change.rows == 1
    assert both_ways(shop, "revenue", "buyers", by="product.category")[0] == ("Drink", Decimal("6.50"), 2)


def test_a_load_that_changes_nothing_commits_nothing(tmp_path):
    shop = load_shop(tmp_path)
    assert not shop.load().changed
    assert shop.snapshot().id == 1


def test_a_cell_whose_facts_are_deleted_is_gone(tmp_path):
    before = files_of(load_shop(tmp_path, declared=TWO))
    shop = load_shop(tmp_path, [sale for sale in SALES if sale[0] not in (2, 4)], declared=TWO)
    assert [files[:1] for files in files_of(shop)] == before
    assert both_ways(shop, "revenue", "buyers", by="product.category") == [("Food", Decimal("77.25"), 2)]
    assert both_ways(shop, "revenue", "lines", where="product.category=Drink") == [(None, 0)]
    assert both_ways(shop, "revenue filter (where product.name=Tea)", by="date.year") == [(2024, None)]
    with pytest.raises(starlode.UsageError, match="no member 'b'"):
        shop.query("revenue", where="sales.buyer=b")


def test_an_overwritten_attribute_moves_its_facts(tmp_path):
    before = files_of(load_shop(tmp_path))
    shop = load_shop(tmp_path, products=[*PRODUCTS[:3], (3, "Food", "Tea")])
    assert [files[:1] for files in files_of(shop)] == before
    assert both_ways(shop, "lines", by="product.category") == [("Food", 5)]


@pytest.mark.parametrize("has_gap_at_first", [True, False])
def test_a_sum_whose_last_value_goes_is_empty_and_not_zero(tmp_path, has_gap_at_first):
    gap = (6, "2024-02-04", 3, "a", "")
    load_shop(tmp_path, [*SALES, *[gap] * has_gap_at_first])
    load_shop(tmp_path, [*SALES, gap])
    shop = load_shop(tmp_path, [*SALES[:3], SALES[4], gap])
    assert both_ways(shop, "revenue", "lines", where="product.name=Tea") == [(None, 1)]


@pytest.mark.parametrize(
    ("measure", "left"), [("max(amount)", 20), ("sum(amount::DOUBLE * 1e17 + 1)", 4.275e18)]
)
def test_what_cannot_be_taken_back_exactly_is_built_anew(tmp_path, measure, left):
    load_shop(tmp_path, more=f"it: {measure}")
    shop = load_shop(tmp_path, [sale for sale in SALES if sale[0] != 3], more=f"it: {measure}")
    assert len(files_of(shop)[0]) == 1
    assert both_ways(shop, "it") == [(left,)]


def test_a_sum_past_64_bits_stays_exact(tmp_path):
    large = [(number, "2024-01-05", 1, "a", "9000000000000000.01") for number in range(6, 18)]
    load_shop(tmp_path)
    shop = load_shop(tmp_path, [*SALES, *large])
    assert both_ways(shop, "revenue") == [(Decimal("108000000000000102.87"),)]


def test_a_third_decimal_and_a_new_measure_reach_the_aggregates(tmp_path):
    load_shop(tmp_path)
    sales = [*SALES, (6, "2024-01-05", 1, "a", "0.001")]
    assert both_ways(load_shop(tmp_path, sales), "revenue") == [(Decimal("102.751"),)]
    assert both_ways(load_shop(tmp_path, sales, more="least: min(amount)"), "least") == [(Decimal("0.001"),)]


def test_a_rollback_takes_its_aggregates_back_too(tmp_path):
    load_shop(tmp_path)
    shop = load_shop(tmp_path, SALES[:2])
    shop.rollback()
    assert both_ways(shop, "lines") == [(5,)]
    shop.load()
    assert both_ways(shop, "lines") == [(2,)]


def test_a_bare_count_of_rows_follows_the_fact_down_to_none(tmp_path):
    model = """
        sources: {rows: {path: rows.csv, on_change: replace}}
        facts: {sales: {source: rows, measures: {lines: count(*)}}}
        aggregates: {declare: {sales: [[]]}}
    """
    for count in (2, 3, 0):
        shop = load(tmp_path, model, rows=[("id", "kind"), *((number, "a") for number in range(count))])
        assert both_ways(shop, "lines") == [(count,)]
