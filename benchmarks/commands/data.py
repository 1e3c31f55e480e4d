"""A generated shop of any size, with long text keys and a customer for every ten order lines."""

from pathlib import Path

import duckdb

from benchmarks.measure import cached
from starlode.warehouse.quoting import literal

MODEL = """
sources:
  lines: {path: lines/*.csv}
  customers: {path: customers.csv}
  products: {path: products.csv}
  counts: {path: counts.parquet}
dimensions:
  date: {type: date}
  customer:
    source: customers
    key: customer_id
    attributes: [name, country, city, segment]
    label: name
    hierarchy: [country, city, name]
  product:
    source: products
    key: sku
    attributes: [category, brand, title]
    label: title
    hierarchy: [category, brand, title]
facts:
  sales:
    source: lines
    key: [order_id, line_no]
    dimensions: {date: ordered_at, customer: customer_id, product: sku}
    attributes: [order_id, channel]
    measures:
      revenue: sum(quantity * price)
      cost: sum(quantity * unit_cost)
      units: sum(quantity)
      orders: count(distinct order_id)
  inventory:
    source: counts
    dimensions: {date: counted_on, product: sku}
    measures:
      stock:
        sql: sum(units)
        over_time: last
measures:
  margin: (revenue - cost) / revenue
queries:
  trend: {measures: [revenue, margin, orders], by: date.month}
  best: {measures: [revenue], by: customer, top: 10}
reports:
  monthly:
    period: latest month
    queries:
      Twelve months: {query: trend, periods: 12}
      Best customers: best
"""
MONTHS = 36
NIGHTLY_LINES = 5_000

_PRODUCTS = 5_000
_MACROS = """
    CREATE MACRO pick(seed, salt, choices) AS (hash(seed * 64 + salt) % choices)::BIGINT;
    CREATE MACRO skewed(seed, salt, choices) AS
        floor((pick(seed, salt, 1000003) / 1000003) ** 3 * choices)::BIGINT;
    CREATE MACRO long_key(kind, number) AS kind || '-' || md5(kind || number)::UUID;
"""
# Four lines make an order. Half of them are of a product that goes with the order's first.
_LINES = """
    SELECT long_key('order', o) AS order_id, i % 4 + 1 AS line_no,
        TIMESTAMP '2023-01-01' + to_seconds(o * 4 * 1096 * 86400 // {rows}) AS ordered_at,
        long_key('customer', pick(o, 1, {rows} // 10)) AS customer_id, 'SKU-' || p AS sku,
        ['web', 'shop', 'phone'][1 + skewed(o, 2, 3)] AS channel, 1 + skewed(i, 3, 12) AS quantity,
        (200 + pick(p, 4, 9000))::INTEGER * 0.01 AS price,
        (90 + pick(p, 4, 9000) // 2)::INTEGER * 0.01 AS unit_cost
    FROM (
        SELECT i, i // 4 AS o,
            if(pick(i, 5, 2) = 0, (skewed(o, 6, {products}) + i % 4) % {products},
                skewed(i, 7, {products})) AS p
        FROM range({start}, {stop}) AS numbers(i)
    )
"""
_TABLES = {
    "customers.csv": """
        SELECT long_key('customer', i) AS customer_id, 'Customer ' || md5(i::TEXT)[:10] AS name,
            'Country ' || skewed(i, 8, 3000) % 30 AS country, 'City ' || skewed(i, 8, 3000) AS city,
            ['Consumer', 'Business', 'Public'][1 + skewed(i, 9, 3)] AS segment
        FROM range({rows} // 10) AS numbers(i)""",
    "products.csv": """
        SELECT 'SKU-' || i AS sku, 'Category ' || i % 12 AS category, 'Brand ' || i % 240 AS brand,
            'Product ' || md5(i::TEXT)[:12] AS title
        FROM range({products}) AS numbers(i)""",
    "counts.parquet": """
        SELECT last_day(DATE '2023-01-01' + to_months((i % 36)::INTEGER)) AS counted_on,
            'SKU-' || i // 36 AS sku, pick(i, 10, 500) AS units
        FROM range(least({rows} // 1000, {products}) * 36) AS numbers(i)""",
}


def shop(rows: int) -> Path:
    """A project that has not been loaded. `tonight.csv` holds further lines, for a second load."""
    return cached(f"shop-{rows}", lambda folder: _write(folder, rows))


def _write(folder: Path, rows: int) -> None:
    (folder / "starlode.yaml").write_text(MODEL)
    (folder / "lines").mkdir()
    sizes = {"rows": rows, "products": _PRODUCTS}
    selects = {name: select.format(**sizes) for name, select in _TABLES.items()}
    starts = [(rows - NIGHTLY_LINES) * month // MONTHS for month in range(MONTHS + 1)]
    for month in range(MONTHS):
        selects[f"lines/{month:02}.csv"] = _LINES.format(start=starts[month], stop=starts[month + 1], **sizes)
    selects["tonight.csv"] = _LINES.format(start=starts[-1], stop=rows, **sizes)
    with duckdb.connect() as connection:
        connection.execute(_MACROS)
        for name, select in selects.items():
            connection.execute(f"COPY ({select}) TO {literal(folder / name)}")
