"""Which table answers a query, and that it answers as the fact does."""

from decimal import Decimal

import pytest

import starlode
from tests.cube.aggregates.shop import both_ways, load_shop
from tests.cube.projects import load

MORE = "mean: avg(amount)\n      middle: median(amount)\n      least: min(amount)"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    declared = "[[date.month, product.name], [product.category], [date.year, sales.buyer]]"
    return load_shop(tmp_path_factory.mktemp("shop"), declared=declared, more=MORE)


def test_the_smallest_table_that_has_the_levels_answers(shop):
    assert "(2 rows)" in shop.query("revenue", by="product.category").explain()
    assert "(4 rows)" in shop.query("revenue", by="product.category", where="date.quarter=2024-Q1").explain()


def test_a_mid_month_filter_is_not_answered_from_months(shop):
    assert both_ways(shop, "revenue", where="date.day=2024-01-10..2024-02-10", routed=False) == [
        (Decimal("85.50"),)
    ]
    assert "it lacks date.day" in shop.query("revenue", where="date.day=2024-01-20").explain()


def test_an_average_is_not_one_of_averages(shop):
    assert both_ways(shop, "mean", "least", by="date.month") == [
        ("2024-01", 30, 10),
        ("2024-02", 6.375, Decimal("5.5")),
    ]


def test_a_ratio_is_made_from_merged_sums(shop):
    assert both_ways(shop, "revenue / lines", by="date.year") == [(2024, 20.55)]


def test_a_distinct_count_comes_only_from_a_table_of_its_values(shop):
    assert both_ways(shop, "buyers", by="date.year", totals=True) == [(2024, 3, ""), (None, 3, "date.year")]
    assert both_ways(shop, "buyers", by="date.month", routed=False) == [("2024-01", 2), ("2024-02", 2)]


def test_a_median_reads_the_fact_and_leaves_the_sum_to_an_aggregate(shop):
    assert both_ways(shop, "middle", "revenue") == [(10, Decimal("102.75"))]
    assert "median needs every row" in shop.query("middle").explain()


def test_a_count_of_nothing_is_zero(shop):
    assert both_ways(shop, "lines", "revenue", where="date.month=2024-06") == [(0, None)]


def test_time_functions_read_whole_months_from_months(shop):
    rows = both_ways(shop, "ytd(revenue)", "previous(lines, month)", by="date.month")
    assert [row[1:3] for row in rows] == [(90, None), (Decimal("102.75"), 3)]


def test_the_listing_counts_the_queries_that_each_table_answered(tmp_path):
    shop = load_shop(tmp_path)
    shop.query("revenue").rows()
    shop.query("revenue", by="date.year").rows()
    shop.query("revenue", by="date.day").rows()
    listing = shop.aggregates()
    [(_, levels, rows, _, hits, origin)] = listing.rows()
    assert (levels, rows, hits, origin) == ("date.month, product.name", 4, 2, "declared")
    assert "answered 1 logged query" in listing.notes[0]


def test_a_log_that_cannot_be_written_or_read_stops_nothing(tmp_path):
    shop = load_shop(tmp_path)
    (tmp_path / "store" / "queries.log").mkdir()
    (tmp_path / "store" / "queries.log.1").write_bytes(b'["sales", "fact_sa\n\xff\n')
    assert shop.query("lines").rows() == [(5,)]
    assert shop.aggregates().rows()[0][4] == 0


def test_a_declared_level_that_does_not_exist_is_an_error_of_the_model(tmp_path):
    with pytest.raises(starlode.ModelError, match=r"starlode.yaml:\d+: There is no level 'date.mnth'"):
        load_shop(tmp_path, declared="[[date.mnth]]")


ODD_NAMES = """
    sources: {rows: rows.csv}
    dimensions:
      product: {source: rows, key: id, attributes: [name]}
    facts:
      sales:
        source: rows
        dimensions: {product: id}
        attributes: {product.name: shelf, sum(revenue): shelf}
        measures: {revenue: sum(amount), shelves: count(distinct shelf)}
    aggregates: {declare: {sales: [[LEVEL]]}}
"""
SHELVES = "id,name,shelf,amount\n1,Tea,top,1\n1,Tea,low,2\n"


def test_an_attribute_is_not_taken_for_the_level_or_sum_of_its_name(tmp_path):
    shop = load(tmp_path, ODD_NAMES.replace("LEVEL", "product.name"), rows=SHELVES)
    assert both_ways(shop, "revenue", by="product.name") == [("Tea", 3)]
    assert both_ways(shop, "shelves", routed=False) == [(2,)]
    assert both_ways(shop, "revenue", where="sales.product.name=top", routed=False) == [(1,)]
    for level in ("sales.product.name", "sales.sum(revenue)"):
        assert both_ways(shop, "revenue", by=level, routed=False) == [("low", 2), ("top", 1)]


def test_such_an_attribute_cannot_be_declared(tmp_path):
    with pytest.raises(starlode.ModelError, match=r"cannot hold the attribute 'product\.name'"):
        load(tmp_path, ODD_NAMES.replace("LEVEL", "sales.product.name"), rows=SHELVES)
