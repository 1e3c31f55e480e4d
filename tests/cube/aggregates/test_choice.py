"""Aggregates that choose themselves, on a fact just large enough to have them."""

import duckdb
import pytest

import starlode
from starlode.cube import holding
from starlode.cube.aggregates import choose, stored
from tests.cube.aggregates.shop import both_ways
from tests.cube.projects import load

ROWS = 200_000
DIMENSIONS = [f"d{number}" for number in range(20)]
ASKED = ["date.weekday", "d3.name", "d17.name"]

MODEL = """
sources: {sales: sales.parquet, things: things.csv}
dimensions:
  date: {type: date}
  thing: {source: things, key: id, attributes: [kind, name], hierarchy: [kind, name]}
facts:
  sales:
    source: sales
    dimensions: {date: day, ROLES}
    measures: {revenue: sum(amount)}
"""


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Twenty dimensions of two levels, loaded twice: the second time after a few queries."""
    folder = tmp_path_factory.mktemp("wide")
    keys = ", ".join(f"hash(i, {number}) % 30 AS {name}" for number, name in enumerate(DIMENSIONS))
    day = f"DATE '2022-01-01' + (i * 700 // {ROWS})::INT"
    facts = f"SELECT {day} AS day, {keys}, i % 97 AS amount FROM range({ROWS}) t(i)"
    duckdb.sql(f"COPY ({facts}) TO '{folder}/sales.parquet'")
    things = "SELECT i AS id, 'g' || i % 3 AS kind, 'n' || i AS name FROM range(30) t(i)"
    duckdb.sql(f"COPY ({things}) TO '{folder}/things.csv'")
    roles = ", ".join(f"{name}: {{dimension: thing, key: {name}}}" for name in DIMENSIONS)
    (folder / "starlode.yaml").write_text(MODEL.replace("ROLES", roles))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "MIN_ROWS", ROWS)
        warehouse = starlode.open(folder)
        warehouse.load()
        for _ in range(5):
            warehouse.query("revenue", by=ASKED).rows()
        assert warehouse.load().changed
        assert not warehouse.load().changed
    return warehouse


def test_they_stay_within_a_quarter_of_the_fact(wide):
    sizes = [row[3] for row in wide.aggregates().rows()]
    assert len(sizes) > 3
    assert sum(sizes) <= wide.snapshot().manifest.tables["fact_sales"].bytes / 4


def test_the_top_of_every_dimension_is_answered_before_anything_was_asked(wide):
    first = starlode.open(wide.project, snapshot=1)
    for level in ("date.year", *(f"{name}.kind" for name in DIMENSIONS)):
        assert "agg_sales" in first.query("revenue", by=level).sql
    both_ways(first, "revenue", by="d5.kind", totals=True)


def test_minor_attributes_are_answered_by_month_when_the_scans_are_spent(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MIN_ROWS", 20_000)
    monkeypatch.setattr(choose, "MAX_SCANS", 0)
    facts = "SELECT DATE '2022-01-01' + i::INT % 90 AS day, i % 7 AS a, i % 2 AS b, hash(i) % 99999 AS amount"
    duckdb.sql(f"COPY ({facts} FROM range(20000) t(i)) TO '{tmp_path}/sales.parquet'")
    model = """
        sources: {sales: sales.parquet}
        dimensions: {date: {type: date}}
        facts:
          sales: {source: sales, dimensions: {date: day}, attributes: [a, b], measures: {n: sum(amount)}}
    """
    shop = load(tmp_path, model)
    both_ways(shop, "n", by=["a", "date.month"])
    both_ways(shop, "n", by=["b", "date.year"])


def test_a_later_load_builds_what_was_asked(wide):
    before = both_ways(starlode.open(wide.project, snapshot=1), "revenue", by=ASKED, routed=False)
    assert both_ways(wide, "revenue", by=ASKED) == before


def test_off_in_the_model_drops_them(tmp_path):
    (tmp_path / "rows.csv").write_text("kind,amount\n" + "a,1\nb,2\n")
    model = "sources: {rows: rows.csv}\n"
    model += "facts: {sales: {source: rows, attributes: [kind], measures: {n: sum(amount)}}}\n"
    (tmp_path / "starlode.yaml").write_text(model + "aggregates: {declare: {sales: [[kind]]}}")
    warehouse = starlode.open(tmp_path)
    warehouse.load()
    both_ways(warehouse, "n")
    (tmp_path / "starlode.yaml").write_text(model + "aggregates: off")
    warehouse.load()
    both_ways(warehouse, "n", routed=False)
    assert not any(name.startswith("agg_") for name in warehouse.snapshot().manifest.tables)


def test_a_process_that_keeps_asking_gets_the_same_from_memory(wide):
    warehouse = starlode.open(wide.project)
    query = warehouse.query("revenue", by="d1.name", where="d2.kind>=g1", aggregates=False)
    from_files = query.to_arrow()
    for _ in range(holding.LONG_LIVED):
        assert query.to_arrow().equals(from_files)
    warehouse.cube().engine.settle()
    assert warehouse.cube().engine.holds("fact_sales")
    assert query.to_arrow().equals(from_files)
