"""Generated exports for the loading benchmarks: order lines in date order, and a customer extract."""

from pathlib import Path

import duckdb

from starlode.warehouse.quoting import literal

CUSTOMERS = 100_000
CHANGED_CUSTOMERS = 1_000
NEW_LINES = 10_000
_DAYS = 1_096  # 2023 to 2025
_STRIDE = 7_368_787  # a prime, so that stepping by it visits every line once

MODEL = """
sources:
  lines: lines/*.csv
  customers: customers.csv
dimensions:
  date: {type: date}
  customer:
    source: customers
    key: customer_id
    attributes: [name, country, city, segment]
    history: {track: [country, city, segment]}
facts:
  sales:
    source: lines
    key: line_id
    dimensions: {date: ordered_on, customer: customer_id}
    attributes: [line_id, product, channel]
    measures:
      units: sum(quantity)
      revenue: sum(quantity * price)
aggregates: "off"
"""


def write_first(folder: Path, lines: int, *, shuffled: bool = False) -> None:
    (folder / "lines").mkdir(parents=True, exist_ok=True)
    _write_customers(folder, changed=0)
    number = f"range * {_STRIDE} % {lines}" if shuffled else "range"
    _write_lines(
        folder / "lines/1.csv", f"SELECT {number} AS n, n * {_DAYS} // {lines} AS day FROM range({lines})"
    )


def write_second(folder: Path, lines: int) -> None:
    """New lines in the latest month, and the extract again with some customers moved."""
    _write_customers(folder, changed=CHANGED_CUSTOMERS)
    numbers = f"SELECT range AS n, {_DAYS - 1} - n % 31 AS day FROM range({lines}, {lines + NEW_LINES})"
    _write_lines(folder / "lines/2.csv", numbers)


def write_scattered(folder: Path, lines: int) -> None:
    """As many lines again, but as updates spread evenly over all the years."""
    numbers = (
        f"SELECT range * {lines // NEW_LINES} AS n, n * {_DAYS} // {lines} AS day FROM range({NEW_LINES})"
    )
    _write_lines(folder / "lines/3.csv", numbers, extra_units=1)


def _write_lines(path: Path, numbers: str, extra_units: int = 0) -> None:
    _write(
        path,
        f"""SELECT n + 1 AS line_id, DATE '2023-01-01' + day::INTEGER AS ordered_on,
                   1 + hash(n, 'customer') % {CUSTOMERS} AS customer_id,
                   'P' || (1000 + hash(n, 'product') % 2000) AS product,
                   ['web', 'store', 'phone'][1 + (hash(n, 'channel') % 3)::INTEGER] AS channel,
                   1 + hash(n, 'quantity') % 9 + {extra_units} AS quantity,
                   ((99 + hash(n, 'price') % 20000) * 0.01)::DECIMAL(9, 2) AS price
            FROM ({numbers})""",
    )


def _write_customers(folder: Path, changed: int) -> None:
    moved = f"(range % {CUSTOMERS // changed} = 0)::INTEGER" if changed else "0"
    _write(
        folder / "customers.csv",
        f"""SELECT range + 1 AS customer_id, 'Customer ' || left(md5(range::VARCHAR), 10) AS name,
                   'Country ' || hash(range) % 500 // 25 AS country,
                   'City ' || (hash(range) % 500 + {moved}) AS city,
                   ['Consumer', 'Business', 'Student'][1 + range % 3] AS segment
            FROM range({CUSTOMERS})""",
    )


def _write(path: Path, select: str) -> None:
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; COPY ({select}) TO {literal(path)} (HEADER)")
