import duckdb
import pytest

import starlode
from starlode.warehouse.results.result import Result
from tests.warehouse.store.building import MODEL, commit


def test_a_saved_result_survives_loads_and_shows_everywhere(wh, tmp_path):
    assert wh.save("pairs", Result.of([(["a", "b"], 7)], ["items", "count"])) == 1
    commit(wh, 9)
    wh.export(tmp_path / "out.duckdb")
    assert wh.sql("FROM pairs").rows() == [(["a", "b"], 7)]
    for file in (wh.project / "warehouse.duckdb", tmp_path / "out.duckdb"):
        with duckdb.connect(file, read_only=True) as client:
            assert client.execute("FROM pairs").fetchall() == [(["a", "b"], 7)]


def test_saving_again_replaces_and_dropping_removes(wh):
    wh.save("totals", wh.sql("SELECT 1 AS n"))
    wh.save("Totals", wh.sql("SELECT n + 1 AS n, 'x' AS _note FROM totals"))
    assert wh.sql("FROM totals").rows() == [(2, "x")]
    wh.drop("totals")
    with pytest.raises(starlode.UsageError, match="no table"):
        wh.sql("FROM totals")
    with pytest.raises(starlode.UsageError, match="no saved result"):
        wh.drop("fact_sales")


@pytest.mark.parametrize("name", ["sales", "DIM_product", "", "a.csv", "../up", "1st"])
def test_a_name_of_the_star_or_an_odd_one_is_refused(wh, name):
    with pytest.raises(starlode.UsageError):
        wh.save(name, wh.sql("SELECT 1"))
    assert wh.store.ids() == [1]


def test_a_fact_that_later_takes_the_name_comes_first(wh):
    wh.save("orders", wh.sql("SELECT 1 AS n"))
    (wh.project / "starlode.yaml").write_text(MODEL.replace("  sales:", "  orders:"))
    commit(wh, 0, fact_orders="SELECT 0 AS date_key, 0 AS product_key, 5 AS revenue")
    assert wh.sql("SELECT revenue FROM orders").rows() == [(5,)]
