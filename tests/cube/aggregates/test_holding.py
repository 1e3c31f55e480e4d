"""A process that holds its tables in memory answers as a fresh one does, and can always let go."""

import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import starlode
from starlode.cube import holding
from tests.cube.aggregates.shop import SALES, load_shop
from tests.cube.projects import load

TEXTS = "earliest: min(buyer)\n      latest: max(upper(buyer))\n      usual: mode(buyer)"


def held(query, warehouse):
    """The answer once all that `query` reads is in memory."""
    for _ in range(3 * holding.LONG_LIVED):
        query.rows()
    warehouse.cube().engine.settle()
    assert all(map(warehouse.cube().engine.holds, warehouse.cube().plan(query.query).rendered.tables))
    return query.to_arrow()


def test_a_measure_of_text_stays_text(tmp_path):
    shop = load_shop(tmp_path, more=TEXTS)
    query = shop.query("earliest", "latest", "usual", by="product.category")
    assert "agg_sales" in query.sql and "fact_sales" in query.sql
    fresh = query.to_arrow()
    assert held(query, shop).equals(fresh)


def test_a_member_that_is_not_a_number_is_still_found(tmp_path):
    model = """
        sources: {rows: rows.csv}
        facts:
          sales:
            source: rows
            attributes: {ratio: "CASE WHEN amount = 1 THEN 'nan'::DOUBLE ELSE 0.5 END"}
            measures: {revenue: sum(amount)}
    """
    shop = load(tmp_path, model, rows="amount\n1\n2\n")
    held(shop.query("revenue"), shop)
    assert shop.query("revenue", where="ratio=nan").rows() == [(1,)]


def test_threads_get_the_same_while_tables_are_swapped(tmp_path):
    shop = load_shop(tmp_path)

    def ask(number):
        where = "product.category=Food"
        return shop.query("revenue", by="product.name", where=where, aggregates=bool(number % 2)).to_arrow()

    with ThreadPoolExecutor(4) as pool:
        first, *rest = pool.map(ask, range(40))
    assert all(table.equals(first) for table in rest)


def refuse_to_start(_):
    raise RuntimeError("can't start new thread")


@pytest.mark.parametrize("how", [lambda _: None, refuse_to_start], ids=["gone", "refused"])
def test_without_its_thread_a_process_goes_on_to_the_next_snapshot(tmp_path, monkeypatch, how):
    """As after a fork, or where the system allows no more threads."""
    shop = load_shop(tmp_path)
    shop.query("lines").rows()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", how)
        assert all(shop.query("lines").rows() == [(5,)] for _ in range(holding.LONG_LIVED))
    load_shop(tmp_path, SALES[:2])
    assert shop.query("lines").rows() == [(2,)]


def test_a_dimension_that_does_not_fit_is_read_from_its_files(tmp_path, monkeypatch):
    def run_out(*_):
        raise duckdb.OutOfMemoryException("Out of Memory Error: failed to allocate")

    load_shop(tmp_path)
    monkeypatch.setattr(holding, "_LARGE_FACT", 0)
    monkeypatch.setattr(holding, "_ROWS_PER_VALUE", 0)
    monkeypatch.setattr(holding, "coded", run_out)
    query = starlode.open(tmp_path).query("lines", by="product.category", aggregates=False)
    assert query.rows() == [("Drink", 1), ("Food", 4)]


def test_sql_conditions_and_drill_through_see_text_as_text(tmp_path):
    shop = load_shop(tmp_path, more=TEXTS)
    condition = "typeof(product.name) = 'VARCHAR' and product.name[1:1] = 'T'"
    query = shop.query("revenue", where=condition, aggregates=False)
    fresh, rows = query.to_arrow(), query.drill_through().to_arrow()
    assert rows.num_rows == 1
    assert held(query, shop).equals(fresh)
    assert query.drill_through().to_arrow().equals(rows)
