"""`starlode init` against `starlode load` with aggregates off, on generated CSV files of 25 columns."""

import subprocess
import tempfile
from pathlib import Path

import duckdb

import starlode
from benchmarks.measure import CACHE, STARLODE, Run, cached, run_process, table, verdict
from starlode.warehouse.quoting import literal

TARGET = 3

# Order lines with customers, products and places: many true dependencies to confirm.
ORDERS = """
SELECT i + 1 AS "Row ID", 'SO-' || (1000000 + o) AS "Order ID", day AS "Order Date",
    day + (hash(o * 64 + 1) % 6)::INTEGER AS "Ship Date",
    ['Air', 'Road', 'Sea'][1 + (hash(o * 64 + 2) % 3)::INTEGER] AS "Ship Mode",
    'C' || c AS "Customer ID", 'Customer ' || md5(c::TEXT)[:8] AS "Customer Name",
    'Segment ' || c % 4 AS Segment,
    'Country ' || t % 10 AS Country, 'State ' || t % 100 AS State, 'City ' || t AS City,
    10000 + t * 7 AS "Postal Code",
    'P-' || p AS "Product ID", 'Category ' || p % 8 AS Category, 'Line ' || p % 64 AS "Sub-Category",
    'Product ' || md5(p::TEXT)[:12] AS "Product Name", 'Brand ' || p % 301 AS Brand,
    ['web', 'shop'][1 + (hash(o * 64 + 3) % 2)::INTEGER] AS Channel,
    quantity AS Quantity, price AS "Unit Price",
    (hash(i * 64 + 4) % 4)::INTEGER * 0.05 AS Discount,
    quantity * price AS Sales, quantity * price * 0.6 AS Cost,
    (hash(i * 64 + 5) % 9000)::INTEGER * 0.01 - 20 AS Profit,
    (hash(o * 64 + 6) % 2000)::INTEGER * 0.01 AS Freight
FROM (
    SELECT i, i // 3 AS o, DATE '2022-01-01' + (i * 1095 // {rows})::INTEGER AS day,
        hash(i // 3 * 64 + 7) % 50000 AS c, hash(i // 3 * 64 + 8) % 2000 AS t,
        hash(i * 64 + 9) % 10000 AS p,
        1 + (hash(i * 64 + 10) % 9)::INTEGER AS quantity,
        (100 + hash(p) % 20000)::INTEGER * 0.01 AS price
    FROM range({rows}) AS numbers(i)
)
"""
# Independent columns whose names say nothing, so that every one must be tried as a key.
EVENTS = (
    "SELECT md5(i::TEXT) AS event, TIMESTAMP '2024-01-01' + to_seconds(i * 20) AS seen, "
    + "".join(f"'v ' || hash(i * 64 + {n}) % {3**n} AS t{n}, " for n in range(1, 13))
    + "".join(f"hash(i * 64 + {n + 20}) % {5**n} AS x{n}, " for n in range(1, 11))
    + "(hash(i) % 100000)::INTEGER * 0.01 AS Sales FROM range({rows}) AS numbers(i)"
)
CASES = {"orders": ORDERS, "events": EVENTS}


def prepare(quick: bool) -> None:
    for case in CASES:
        _file(case, quick)


def figures(quick: bool) -> str:
    header = ["case", "`init`", "`load`", "`init` / `load`", f"at most {TARGET}", "`quality`"]
    return table(header, [_measure(case, _file(case, quick)) for case in CASES])


def _file(case: str, quick: bool) -> Path:
    rows, name = 20_000 if quick else 1_000_000, f"{case}.csv"

    def write(folder: Path) -> None:
        duckdb.execute(f"COPY ({CASES[case].format(rows=rows)}) TO {literal(folder / name)}")

    return cached(f"{case}-{rows}", write) / name


def _measure(case: str, file: Path) -> list[object]:
    exact = f"SELECT sum(Sales::DECIMAL(18, 2)) FROM read_csv({literal(file)}, all_varchar = true)"
    with tempfile.TemporaryDirectory(dir=CACHE) as project:
        init = _run("init", file, "-C", project)
        with Path(project, "starlode.yaml").open("a") as model:
            model.write("aggregates: off\n")
        load, quality = _run("load", "-C", project), _run("quality", "-C", project)
        loaded = starlode.open(project).sql(f"SELECT sum(sales) FROM fact_{case}").rows()
    assert loaded == duckdb.execute(exact).fetchall()
    ratio = init.seconds / load.seconds
    return [f"`{case}`", init, load, f"{ratio:.2f}", verdict(ratio <= TARGET), quality]


def _run(*words: str | Path) -> Run:
    return run_process([STARLODE, *words], stderr=subprocess.STDOUT)
