"""Itemsets, rules and iceberg cubes on Spark are DuckDB's, in every row, order, type and note."""

from contextlib import ExitStack

import duckdb
import pytest

import starlode
from starlode.cli.main import main
from starlode.mining.inputs.lines import Query
from starlode.mining.spark import parts
from starlode.warehouse.connection import connect
from starlode.warehouse.errors import EngineError, UsageError
from starlode.warehouse.spark.cluster import Cluster

MODEL = """
sources:
  lines: lines.parquet
  products: products.parquet
  tags: tags.parquet
dimensions:
  date: {type: date}
  customer: {source: lines, key: customer}
  product:
    source: products
    key: sku
    attributes: [family, aisle, brand, name]
    label: name
    hierarchies: {shelves: [family, aisle], makers: [family, brand]}
  tag: {source: tags, key: tag}
facts:
  sales:
    source: lines
    dimensions:
      date: sold_on
      product: sku
      customer: customer
      tag:
        key: sku
        bridge: {source: tags, key: tag}
    attributes: [order_id, channel, region]
    measures:
      revenue: sum(units * price)
      units: sum(units)
      orders: count(distinct order_id)
      dearest: max(price)
      mean_price: avg(price)
      typical: median(price)
aggregates: "off"
"""
# Two products share a name and one has no family. Some lines lack their order, customer, product or channel,
# and some are returns. Low numbers sell more, and an order's products are near each other.
TABLES = {
    "products": """
        SELECT range AS sku, if(range = 5, NULL, 'F' || range % 2) AS family, 'A' || range % 6 AS aisle,
               'B' || range % 4 AS brand, 'Product ' || greatest(range, 1) AS name FROM range(40)""",
    "tags": "SELECT range // 2 AS sku, 'T' || range % 3 AS tag FROM range(30)",
    "lines": """
        WITH drawn AS (SELECT range AS n, n // 5 AS o, n * n % 9973 AS x, o * o % 1009 AS y FROM range(15000))
        SELECT if(n % 211 = 0, NULL, o) AS order_id, DATE '2023-12-20' + (o % 36)::INTEGER AS sold_on,
               if(o % 9 = 0, NULL, o % 450) AS customer,
               if(n % 97 = 0, NULL, (y % 6) * (y % 7) + x % 9) AS sku,
               ['web', 'shop', NULL][1 + y % 3] AS channel, if(y % 3 = 0 OR o % 2 = 0, 'N', 'S') AS region,
               x % 7 - 1 AS units, (0.25 * (x % 41))::DECIMAL(6, 2) AS price
        FROM drawn""",
}
ORDERS = {"basket": "sales.order_id", "item": "product"}
LEVELS = {"basket": ["customer", "date.day"], "item": ["product", "product.aisle", "channel"]}
NOTHING = "sales.units > 100"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "starlode.yaml").write_text(MODEL)
    for name, sql in TABLES.items():
        duckdb.sql(sql).to_parquet(str(folder / f"{name}.parquet"))
    starlode.open(folder).load()
    return folder


@pytest.fixture
def miners(folder, spark, few_parts):
    return starlode.open(folder).mine, starlode.open(folder, engine=spark).mine


@pytest.fixture
def few_parts(monkeypatch, spark):
    """Two parts are read and three searched, whatever the machine's cores."""
    monkeypatch.setattr(parts, "_ROWS_WORTH_A_TASK", 10_000)
    settings, name = Cluster(spark, connect()).session.conf, "spark.sql.shuffle.partitions"
    before = settings.get(name)
    settings.set(name, "3")
    yield
    settings.set(name, before)


@pytest.fixture
def collected(monkeypatch):
    """The number of rows of each query that Spark gave to the driver."""
    sizes, fetch = [], Query.fetch

    def counting(query):
        table = fetch(query)
        sizes.extend([len(table)] * bool(query.workers))
        return table

    monkeypatch.setattr(Query, "fetch", counting)
    return sizes


def same_on_both(miners, method, *arguments, **options):
    local, spread = (mine.run(method, *arguments, **options) for mine in miners)
    assert spread.to_arrow().schema == local.to_arrow().schema
    assert spread.to_arrow().to_pylist() == local.to_arrow().to_pylist()
    assert (spread.fields, spread.notes) == (local.fields, local.notes)
    return local.to_arrow()


def same_refusal(miners, method, **options):
    messages = []
    for mine in miners:
        with pytest.raises(UsageError) as refusal:
            mine.run(method, **options)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]
    return messages[0]


def test_itemsets_come_in_the_same_order_and_only_the_items_reach_the_driver(miners, collected):
    found = same_on_both(miners, "itemsets", **ORDERS, min_count=3)
    assert len(found) > 5 * len(set(found["count"].to_pylist()))  # so most of the order is among ties
    assert 0 < max(collected) <= 40


@pytest.mark.parametrize(
    "options",
    [
        {**LEVELS, "closed": True, "min_count": 50, "min_size": 2, "exclude": "channel=web"},
        {**ORDERS, "maximal": True, "min_count": 4, "require": "Product 6", "where": "region=N"},
        {**LEVELS, "top": 500, "min_support": "10%", "max_size": 3},
        {"item": ["product.brand", "revenue"], "band": {"revenue": 3}, "min_count": 1},
    ],
    ids=["closed", "maximal", "top", "rows as baskets"],
)
def test_each_kind_of_itemset(miners, options):
    assert len(same_on_both(miners, "itemsets", **options)) > 10


@pytest.mark.parametrize(
    "options",
    [
        {**LEVELS, "min_support": 0.03, "consequent": "Product 6", "max_size": 3},
        {**ORDERS, "min_support": 0.03, "per": "region", "measure": "revenue", "max_consequent": 2},
    ],
    ids=["anchored", "per member"],
)
def test_rules(miners, options):
    assert len(same_on_both(miners, "rules", **options, min_confidence=0.2)) > 10


def test_too_many_itemsets_are_refused_with_the_same_threshold_to_try(miners):
    assert "fits" in same_refusal(miners, "itemsets", **ORDERS, min_support=0.2, max_results=2)


def test_an_error_on_a_worker_reaches_the_user_whole(miners):
    message = same_refusal(miners, "rules", **ORDERS, min_support=1, per="order_id")
    assert message.startswith("--per: order_id has more than the 1,000 members")


@pytest.mark.parametrize(
    ("measures", "options"),
    [
        (
            ["revenue", "orders", "dearest", "mean_price"],
            {"by": ["product.aisle", "product.brand", "date.month", "channel", "customer"], "min_count": 25},
        ),
        (
            ["units"],
            {"by": ["channel", "region", "product.aisle", "order_id"], "min_count": 4, "closed": True},
        ),
        (
            ["revenue"],
            {"by": ["product", "channel", "date.day"], "having": "revenue >= 900", "max_dimensions": 2}
            | {"sort": "-product", "top": 80},
        ),
        (["revenue", "typical"], {"by": "tag", "min_support": 0.01}),
    ],
    ids=["forked hierarchies", "closed", "having", "many to many"],
)
def test_iceberg_cubes(miners, measures, options):
    assert len(same_on_both(miners, "iceberg", *measures, **options)) > 3


def test_an_iceberg_cube_is_pruned_and_never_computed_whole(spark, few_parts, tmp_path):
    """The whole cube of these 40 levels has 10^12 group-bys."""
    levels = [f"level_{number}" for number in range(40)]
    columns = ", ".join(
        f"range * range * {n + 1} % {101 + 2 * n} % 23 AS {name}" for n, name in enumerate(levels)
    )
    duckdb.sql(f"SELECT {columns} FROM range(1000)").to_parquet(str(tmp_path / "wide.parquet"))
    (tmp_path / "starlode.yaml").write_text(
        "sources: {wide: wide.parquet}\naggregates: 'off'\n"
        f"facts: {{wide: {{source: wide, attributes: {levels}, measures: {{rows: 'count(*)'}}}}}}"
    )
    starlode.open(tmp_path).load()
    both = starlode.open(tmp_path).mine, starlode.open(tmp_path, engine=spark).mine
    assert len(same_on_both(both, "iceberg", by=levels, min_count=30)) > 500


def test_too_many_cells_are_refused_with_the_same_threshold_to_try(miners):
    assert "fits" in same_refusal(miners, "iceberg", by=["channel", "region"], min_count=4000, max_results=3)


def test_nothing_to_mine(miners):
    assert not len(same_on_both(miners, "rules", **ORDERS, where=NOTHING, min_count=1, measure="units"))
    assert not len(same_on_both(miners, "iceberg", "revenue", by="channel", where=NOTHING))


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [("itemsets", "method", "apriori"), ("itemsets", "show_candidates", True), ("rules", "drill_through", 1)],
)
def test_an_option_that_needs_one_machine_is_refused_by_name(miners, method, option, value):
    with pytest.raises(UsageError, match=f"--{option.replace('_', '-')}.*Spark") as refusal:
        miners[1].run(method, **ORDERS, min_count=9, **{option: value})
    assert "--engine duckdb" in refusal.value.hint


@pytest.mark.parametrize("method", [["itemsets", "--item", "product"], ["iceberg", "--by", "channel"]])
def test_the_command_line_passes_the_engine_on(folder, capsys, method):
    with pytest.raises(SystemExit, match="2"):
        main(["-C", str(folder), "mine", *method, "--engine", "sparc"])
    assert "no engine 'sparc'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["itemsets", "--from", "lines.parquet"], "A file is mined on this machine"),
        (["sequences", "--entity", "customer", "--item", "product"], "No such option"),
    ],
)
def test_no_command_takes_an_engine_that_it_would_not_use(folder, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(["-C", str(folder), "mine", *arguments, "--engine", "spark"])
    assert message in capsys.readouterr().err


def test_a_worker_that_lacks_a_package_says_which(spark):
    cluster = Cluster(spark, connect())
    with pytest.raises(EngineError, match="No module named 'absent_package'") as failure, cluster.running():
        cluster.session.range(1).mapInArrow(lambda _: __import__("absent_package"), "id long").collect()
    assert "version of Starlode" in failure.value.hint


def test_many_parts_are_merged_on_the_workers_and_a_lopsided_find_comes_whole(
    spark, few_parts, folder, monkeypatch
):
    monkeypatch.setattr(parts, "_FEW_PARTS", 1)
    monkeypatch.setattr(parts, "_LIMITS_COLLECTED", 0.5)
    with ExitStack() as cleanup:
        cluster = Cluster(spark, connect())
        workers = parts.Workers(cluster, 20_000, cleanup)
        query = Query(
            cluster.connection, f"SELECT sku FROM read_parquet('{folder}/products.parquet')", workers
        )
        split = workers.split(query, lambda table: table["sku"].to_pylist(), ["sku % 5"])
        assert split.merge(sum, sum) == sum(range(40))
        found = split.search(lambda part: (len(part), part), limit=40)
        assert sorted(sku for part in found for sku in part) == list(range(40))
        assert split.search(lambda part: (len(part), part), limit=39) is None
        assert split.frame.storageLevel.useMemory
    assert not split.frame.storageLevel.useMemory
