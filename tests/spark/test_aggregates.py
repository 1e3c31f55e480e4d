"""Aggregates that Spark builds and updates are DuckDB's to read."""

import pytest

import starlode
from starlode.cube.aggregates import stored
from starlode.cube.aggregates.stored import read_aggregates
from starlode.warehouse.spark.cluster import Cluster
from tests.cube.aggregates import shop
from tests.cube.aggregates.shop import PRODUCTS, SALES, both_ways, files_of, load_shop

NESTED = "[[date.month, product.name], [product.category]]"


@pytest.fixture
def on_spark(spark, monkeypatch):
    """The shop's model names Spark."""
    monkeypatch.setattr(shop, "MODEL", f"{shop.MODEL}engine: {spark}\n")


def stored_rows(warehouse):
    snapshot = warehouse.snapshot()
    tables = [aggregate.table for aggregate in read_aggregates(snapshot)["sales"].aggregates]
    selects = (f"FROM ({snapshot.select(table)}) ORDER BY ALL" for table in tables)
    return [warehouse.cube().engine.relation(select, []).to_arrow_table() for select in selects]


def is_sparks(warehouse, file):
    return b"org.apache.spark" in (warehouse.store.folder / file.path).read_bytes()


def test_built_and_updated_aggregates_equal_duckdbs(spark, tmp_path, monkeypatch):
    changed = [*SALES[1:], (6, "2024-03-01", 3, "d", "1.00")], [*PRODUCTS[:3], (3, "Food", "Tea")]
    found = {}
    for engine in ("duckdb", spark):
        (folder := tmp_path / str(len(found))).mkdir()
        with monkeypatch.context() as patch:
            patch.setattr(shop, "MODEL", f"{shop.MODEL}engine: {engine}\n")
            found[engine] = [stored_rows(load_shop(folder, declared=NESTED))]
            found[engine].append(stored_rows(warehouse := load_shop(folder, *changed, declared=NESTED)))
    assert found[spark] == found["duckdb"]
    assert [[is_sparks(warehouse, file) for file in files] for files in files_of(warehouse)] == [
        [True] * 2
    ] * 2
    assert both_ways(warehouse, "lines", by="product.category") == [("Food", 5)]


def test_a_query_that_hits_an_aggregate_needs_no_spark(on_spark, tmp_path, monkeypatch):
    load_shop(tmp_path)
    monkeypatch.delattr(Cluster, "session")
    query = starlode.open(tmp_path).query("lines", by="date.month")
    assert query.rows() == [("2024-01", 3), ("2024-02", 2)]
    assert "Spark" not in query.explain()


def test_the_sizes_that_choose_aggregates_are_measured_on_spark(on_spark, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MIN_ROWS", 1)
    sent, rows = [], Cluster.rows
    monkeypatch.setattr(Cluster, "rows", lambda self, select: sent.append(select) or rows(self, select))
    assert load_shop(tmp_path).query("lines").rows() == [(5,)]
    assert any("approx_count_distinct" in select for select in sent)
