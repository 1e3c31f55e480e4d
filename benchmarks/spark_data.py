"""Generated Parquet sources for the Spark benchmarks, and the three jobs that they run on either engine."""

from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow as pa

import starlode
from benchmarks.measure import cached
from starlode.warehouse.quoting import literal

LINES_AN_ORDER = 8
SUPPORT = 0.0005

_PRODUCTS, _CUSTOMERS, _DAYS, _FILES = 2_000, 100_000, 1_096, 4
_MODEL = """
sources:
  lines: {sources}/lines_*.parquet
  products: {sources}/products.parquet
  customers: {sources}/customers.parquet
dimensions:
  date: {{type: date}}
  product:
    source: products
    key: product_id
    attributes: [category, brand]
  customer:
    source: customers
    key: customer_id
    attributes: [country, segment]
facts:
  sales:
    source: lines
    dimensions: {{date: ordered_on, product: product_id, customer: customer_id}}
    attributes: [order_id, channel]
    measures:
      units: sum(quantity)
      revenue: sum(quantity * price)
      orders: count(distinct order_id)
aggregates: "off"
"""


def sources(lines: int) -> Path:
    return cached(f"spark-sources-{lines}", lambda folder: _write(folder, lines))


def new_project(folder: Path, lines: int) -> Path:
    """A project that is yet to be loaded."""
    folder.mkdir()
    (folder / "starlode.yaml").write_text(_MODEL.format(sources=sources(lines)))
    return folder


def jobs(project: Path, engine: str) -> dict[str, Callable[[], pa.Table]]:
    """A first load, a query and a search, each of which gives a table that no engine may change."""
    warehouse = starlode.open(project, engine=engine)

    def load() -> pa.Table:
        warehouse.load()
        totals = "count(*) AS lines, sum(hash(order_id, date_key, product_key, customer_key, revenue)) AS sum"
        return warehouse.sql(f"SELECT {totals} FROM fact_sales").to_arrow()

    return {
        "load": load,
        "query": lambda: warehouse.query(
            "revenue", "orders", by=["product.category", "date.year"]
        ).to_arrow(),
        "itemsets": lambda: warehouse.mine.itemsets(
            basket="sales.order_id", item="product", min_support=SUPPORT
        ).to_arrow(),
    }


def _write(folder: Path, lines: int) -> None:
    """Half of an order's lines come from its theme, a run of six products. The others favour low numbers."""
    theme = f"hash(order_id, 'theme') % {_PRODUCTS // 10} * 10 + hash(n, 'pick') % 6"
    popular = f"floor({_PRODUCTS} * pow(hash(n, 'product') % 100000 / 100000, 3))"
    day = f"order_id * {LINES_AN_ORDER * _DAYS} // {lines}"
    tables = {
        "products": f"""
            SELECT range AS product_id, 'Category ' || range % 25 AS category,
                   'Brand ' || range % 140 AS brand FROM range({_PRODUCTS})""",
        "customers": f"""
            SELECT range AS customer_id, 'Country ' || hash(range) % 20 AS country,
                   ['Consumer', 'Business', 'Student'][1 + range % 3] AS segment
            FROM range({_CUSTOMERS})""",
    }
    for file in range(_FILES):
        numbers = f"range({lines * file // _FILES}, {lines * (file + 1) // _FILES})"
        tables[f"lines_{file}"] = f"""
            SELECT order_id, DATE '2023-01-01' + ({day})::INTEGER AS ordered_on,
                   (hash(order_id, 'customer') % {_CUSTOMERS})::BIGINT AS customer_id,
                   if(n % 2 = 0, {theme}, {popular})::BIGINT AS product_id,
                   ['web', 'store', 'phone'][1 + (hash(order_id) % 3)::INTEGER] AS channel,
                   (1 + hash(n, 'quantity') % 9)::INTEGER AS quantity,
                   ((99 + hash(n, 'price') % 20000) * 0.01)::DECIMAL(9, 2) AS price
            FROM (SELECT range AS n, range // {LINES_AN_ORDER} AS order_id FROM {numbers})"""
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        for name, select in tables.items():
            connection.execute(f"COPY ({select}) TO {literal(folder / f'{name}.parquet')}")
