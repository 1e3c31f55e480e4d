"""`starlode init` against `starlode load`, on generated CSV files of 25 columns.

    python -m benchmarks.init [orders|events] [--rows N]

The target: drafting takes at most 3 times as long as loading the draft. Aggregates are off, which makes
the load as short as it can be.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import starlode
from benchmarks.measure import compile_sources, print_table, run_process
from starlode.warehouse.connection import connect
from starlode.warehouse.quoting import literal

TARGET = 3
REPEATS = 2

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


def measure(case: str, rows: int, folder: Path) -> list[object]:
    file, project = folder / f"{case}.csv", folder / "project"
    with connect() as connection:
        connection.execute(f"COPY ({CASES[case].format(rows=rows)}) TO {literal(file)}")
        exact = f"SELECT sum(Sales::DECIMAL(18, 2)) FROM read_csv({literal(file)}, all_varchar = true)"
        expected = connection.execute(exact).fetchall()
    command = Path(sys.executable).with_name("starlode")
    inits, loads = [], []
    for _ in range(REPEATS):
        shutil.rmtree(project, ignore_errors=True)
        inits.append(run_process([command, "init", file, "-C", project], stderr=subprocess.STDOUT))
        with (project / "starlode.yaml").open("a") as model:
            model.write("aggregates: off\n")
        loads.append(run_process([command, "load", "-C", project], stderr=subprocess.STDOUT))
    assert starlode.open(project).sql(f"select sum(sales) from fact_{case}").rows() == expected
    quality = run_process([command, "quality", "-C", project], stderr=subprocess.STDOUT)
    init, load = (min(runs, key=lambda run: run.seconds) for runs in (inits, loads))
    ratio = init.seconds / load.seconds
    shown = [f"{run.seconds:.2f} s, {run.peak_mb:,.0f} MB" for run in (init, load, quality)]
    return [
        case,
        f"{rows:,}",
        *shown[:2],
        f"{ratio:.2f}" + ("" if ratio <= TARGET else " (missed)"),
        shown[2],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=CASES)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    compile_sources()
    with tempfile.TemporaryDirectory() as folder:
        results = (
            measure(case, options.rows, Path(folder)) for case in CASES if options.case in (None, case)
        )
        print_table(["file", "rows", "init", "load", "init / load", "quality"], results)


if __name__ == "__main__":
    main()
