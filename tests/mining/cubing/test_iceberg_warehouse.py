"""A cell of an iceberg cube has the values and types that a query gives for it."""

import csv
import datetime as dt
import random
from decimal import Decimal
from importlib.resources import files
from itertools import product

import pytest

import starlode
from starlode.cli.main import main
from starlode.warehouse.errors import UsageError

MODEL = """
sources:
  lines: {path: lines.csv}
  products: {path: products.csv}
  tags: {path: tags.csv}
  counts: {path: counts.csv}
dimensions:
  date: {type: date}
  product:
    source: products
    key: sku
    attributes: [family, aisle, name]
    label: name
    hierarchy: [family, aisle]
  tag: {source: tags, key: tag}
facts:
  sales:
    source: lines
    dimensions:
      date: sold_on
      product: sku
      tag:
        key: sku
        bridge: {source: tags, key: tag}
    attributes: [channel, basket]
    measures:
      revenue: {sql: sum(units * price), format: money}
      units: sum(units)
      baskets: count(distinct basket)
      typical: median(price)
      dearest: max(price)
      mean_price: avg(price)
      lines: count(*)
  shelves:
    source: counts
    dimensions: {date: counted_on, product: sku}
    measures:
      stock: {sql: sum(held), over_time: last}
      counted: sum(held)
measures:
  per_unit: revenue / units
"""
# Two aisles and two products share a name, and one product has no family.
PRODUCTS = [
    (1, "Food", "Dairy", "Plain"),
    (2, "Drink", "Dairy", "Plain"),
    (3, "Food", "Bread", "Rye"),
    (4, None, "Odd", "Thing"),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("shop"), random.Random(3)
    days = [dt.date(2023, 11, 1) + dt.timedelta(9 * n) for n in range(14)]
    lines = [
        (
            rng.choice(days),
            rng.choice([1, 1, 2, 3, 4, None]),
            rng.choice(["web", "web", "shop", None]),
            rng.randrange(60),
            rng.randint(-3, 6),
            rng.choice(["0.10", "2.35", "19.99", None]),
        )
        for _ in range(300)
    ]
    tables = {
        "lines": [("sold_on", "sku", "channel", "basket", "units", "price"), *lines],
        "products": [("sku", "family", "aisle", "name"), *PRODUCTS],
        "tags": [("sku", "tag"), (1, "cold"), (1, "fresh"), (2, "cold"), (3, "fresh")],
        "counts": [("counted_on", "sku", "held"), *((d, s, rng.randrange(9)) for d in days for s in (1, 3))],
    }
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "starlode.yaml").write_text(MODEL)
    warehouse = starlode.open(folder)
    warehouse.load()
    return warehouse


def assert_equals_queries(warehouse, measures, dimensions, least, count="lines", **options):
    """Each dimension lists its levels, coarsest first."""
    levels = [level for chain in dimensions for level in chain]
    found = warehouse.mine.iceberg(*measures, by=levels, min_count=least, **options).to_arrow()
    cells = found.to_pylist()
    for depths in product(*(range(len(chain) + 1) for chain in dimensions)):
        by = [level for chain, depth in zip(dimensions, depths, strict=True) for level in chain[:depth]]
        having = [f"{count} >= {least}", *options.get("having", [])]
        query = warehouse.query(
            f"{count} as count", *measures, by=by, where=options.get("where", []), having=having
        )
        expected = query.to_arrow()
        rolled_up = ", ".join(name for name in found.column_names[:-1] if name not in expected.column_names)
        own = [
            {name: cell[name] for name in expected.column_names}
            for cell in cells
            if cell["rolled_up"] == rolled_up
        ]
        assert own == [pytest.approx(row) if "mean_price" in row else row for row in expected.to_pylist()], by
        assert found.select(expected.column_names).schema.types == expected.schema.types
        cells = [cell for cell in cells if cell["rolled_up"] != rolled_up]
    assert found.num_rows and not cells


AISLES, MONTHS = ["product.family", "product.aisle"], ["date.year", "date.month"]


@pytest.mark.parametrize(
    ("measures", "dimensions", "options"),
    [
        (["revenue", "units", "baskets", "dearest", "per_unit"], [AISLES, MONTHS, ["channel"]], {}),
        (["typical", "revenue filter (where channel = 'web') as web"], [["product"], ["date.weekday"]], {}),
        (["mean_price"], [["channel"], ["date.day"]], {"where": ["product.family=Food", "sales.units > 0"]}),
        (["units"], [AISLES, ["channel"]], {"having": ["revenue >= 200", "baskets > 9"]}),
        (["units", "stock", "counted - units as left"], [AISLES, MONTHS], {}),
        (["share(units)", "avg(units per date.day) as daily"], [AISLES, ["channel"]], {}),
        (["revenue", "baskets"], [["tag"], ["product.family"]], {"having": ["units >= 20"]}),
        (
            ["revenue", "units filter (where tag = 'cold') as cold"],
            [["channel"]],
            {"where": ["tag=cold,fresh"]},
        ),
    ],
)
def test_cells_equal_those_of_queries(shop, measures, dimensions, options):
    assert_equals_queries(shop, measures, dimensions, 4, **options)


def test_time_functions_and_ranks_equal_those_of_a_querys_totals(shop):
    measures, by = ["ytd(units)", "previous(revenue, month)", "rank(units)"], ["product.family", "date.month"]
    cells = shop.mine.iceberg(*measures, by=by).to_arrow().drop_columns("count").to_pylist()
    totals = shop.query(*measures, by=by, totals=True).to_arrow().select(list(cells[0])).to_pylist()
    assert [cell for cell in cells if cell["rolled_up"] != "product.family"] == totals


def test_a_level_brings_its_ancestors(shop):
    result = shop.mine.iceberg(by="product.aisle", having="count(*) >= 1")
    assert result.columns == ["product.family", "product.aisle", "count", "rolled_up"]
    assert [row[:2] for row in result.rows() if row[1] == "Dairy"] == [("Drink", "Dairy"), ("Food", "Dairy")]
    assert result.notes == ("The count is of the rows of sales.",)


def test_the_fact_to_count_can_be_named(shop):
    assert shop.mine.iceberg(by="date.year", fact="shelves").rows()[-1] == (None, 28, "date.year")


def test_a_share_of_the_facts_counts_one_with_several_members_once(shop):
    assert shop.mine.iceberg("units", by="tag", min_support="100%").to_arrow()["count"].to_pylist() == [300]


def test_gradients_show_a_members_label(shop):
    result = shop.mine.gradients("per_unit", by="product", min_ratio=1.01, compare="sibling")
    assert set(result.to_arrow()["neighbour"].to_pylist()) == {"Plain", "Rye", "Thing"}


@pytest.mark.parametrize(
    ("measures", "options", "message"),
    [
        (["revnue"], {"by": "channel"}, "Did you mean 'revenue'"),
        (["revenue"], {"by": "product.famly"}, "Did you mean 'product.family'"),
        (["revenue", "stock"], {"by": "channel"}, "shelves"),
        (["revenue"], {"by": "tag", "closed": True}, "one member of each level"),
        (["revenue"], {"hierarchy": "channel,basket"}, "for a table or file"),
    ],
)
def test_a_wrong_call_is_explained(shop, measures, options, message):
    with pytest.raises(UsageError, match=message):
        shop.mine.iceberg(*measures, **options)


def test_online_retail_gives_its_published_totals(shared, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLINE_RETAIL_DIR", str(shared / "data" / "online_retail"))
    (tmp_path / "starlode.yaml").write_text((files("starlode.schemas") / "online_retail.yaml").read_text())
    retail = starlode.open(tmp_path)
    retail.load()
    measures, levels = ["revenue", "invoices", "customers"], ["place.country", "date.month"]
    assert retail.mine.iceberg(*measures, by=levels, min_count=100).rows()[-1][2:-1] == (
        541_909, Decimal("9747747.934"), 25_900, 4_372,
    )  # fmt: skip
    assert_equals_queries(retail, measures, [[level] for level in levels], 100, count="line_count")


def test_the_command_saves_cells_for_sql(shop, capfd):
    with pytest.raises(SystemExit, match="0"):
        main(["-C", str(shop.project), "mine", "iceberg", "units", "--by", "channel", "--save", "cells"])
    assert capfd.readouterr().out.startswith("sales.channel,count,units,rolled_up\nshop,")
    assert shop.sql("select count from cells where rolled_up <> ''").rows() == [(300,)]
