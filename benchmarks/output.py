"""Printing results, as whole processes, against DuckDB and pandas doing the same.

python -m benchmarks.output [small|csv|json]
"""

import csv
import io
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Run, compile_sources, print_table, run_process

ROWS = 1_000_000
LARGE = f"""
    SELECT range AS id, DATE '2024-01-01' + CAST(range % 365 AS INTEGER) AS day,
        'name ' || range % 997 AS name,
        CAST(hash(range) % 100000 / 100 AS DECIMAL(18, 2)) AS amount
    FROM range({ROWS})
"""
SMALL = "SELECT product_category, sum(revenue) AS revenue FROM sales GROUP BY ALL ORDER BY ALL"

# The peers' programs. Each is given the query, and the project's file of views.
START = "import sys, duckdb; rows = duckdb.connect(sys.argv[2], read_only=True).sql(sys.argv[1]); "
COPY = START + "rows.query('r', \"COPY r TO '/dev/stdout' ({}, USE_TMP_FILE false)\")"
FRAME = START + "rows.df().astype({{'day': str}}, errors='ignore').{}"
CASES = {
    "small": (SMALL, "csv", {"DuckDB COPY": COPY.format("FORMAT csv")}),
    "csv": (
        LARGE,
        "csv",
        {
            "DuckDB COPY": COPY.format("FORMAT csv"),
            "pandas": FRAME.format("to_csv(sys.stdout, index=False, float_format='%.2f')"),
        },
    ),
    "json": (
        LARGE,
        "json",
        {
            "DuckDB COPY": COPY.format("FORMAT json, ARRAY true"),
            "pandas": FRAME.format("to_json(sys.stdout, orient='records')"),
        },
    ),
}


def best(command: list[str | Path]) -> Run:
    return min((run_process(command) for _ in range(3)), key=lambda run: run.seconds)


def digest(text: str, format: str) -> int:
    rows = (row.values() for row in json.loads(text)) if format == "json" else csv.reader(io.StringIO(text))
    return hash(tuple(map(tuple, rows)))


def main(wanted: list[str]) -> None:
    compile_sources()
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        run_process([sys.executable, "-c", "import sys, starlode; starlode.demo(sys.argv[1])", folder])
        program = Path(sys.executable).with_name("starlode")
        for case in wanted or CASES:
            query, format, peers = CASES[case]
            runs = {"Starlode": best([program, "-C", folder, "sql", query, "--format", format])}
            for peer, script in peers.items():
                runs[peer] = best([sys.executable, "-c", script, query, Path(folder, "warehouse.duckdb")])
            assert len({digest(run.output, format) for run in runs.values()}) == 1
            ours = runs["Starlode"].seconds
            lines += [
                (case, name, f"{run.seconds:.2f}", f"{run.seconds / ours:.2f}", f"{run.peak_mb:.0f}")
                for name, run in runs.items()
            ]
    print_table(["case", "program", "seconds", "times ours", "peak MB"], lines)


if __name__ == "__main__":
    main(sys.argv[1:])
