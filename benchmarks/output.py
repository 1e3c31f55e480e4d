"""Printing results, as whole processes, against DuckDB and pandas doing the same."""

import csv
import io
import json
import sys
import tempfile
from pathlib import Path

import starlode
from benchmarks.measure import STARLODE, Run, run_process, table

LARGE = """
    SELECT range AS id, DATE '2024-01-01' + CAST(range % 365 AS INTEGER) AS day,
        'name ' || range % 997 AS name,
        CAST(hash(range) % 100000 / 100 AS DECIMAL(18, 2)) AS amount
    FROM range({rows})
"""
SMALL = "SELECT product_category, sum(revenue) AS revenue FROM sales GROUP BY ALL ORDER BY ALL"

# The peers' programs. Each is given the query, and the project's file of views.
START = "import sys, duckdb; rows = duckdb.connect(sys.argv[2], read_only=True).sql(sys.argv[1]); "
COPY = START + "rows.query('r', \"COPY r TO '/dev/stdout' ({}, USE_TMP_FILE false)\")"
FRAME = START + "rows.df().astype({{'day': str}}, errors='ignore').{}"
CASES = {
    "4 rows from the demo": (SMALL, "csv", {"DuckDB COPY": COPY.format("FORMAT csv")}),
    "{rows:,} rows of 4 columns as CSV": (
        LARGE,
        "csv",
        {
            "DuckDB COPY": COPY.format("FORMAT csv"),
            "pandas": FRAME.format("to_csv(sys.stdout, index=False, float_format='%.2f')"),
        },
    ),
    "the same as JSON": (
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


def figures(quick: bool) -> str:
    rows, lines = 20_000 if quick else 1_000_000, []
    with tempfile.TemporaryDirectory() as folder:
        starlode.demo(folder)
        for case, (template, format, peers) in CASES.items():
            query = template.format(rows=rows)
            ours = best([STARLODE, "-C", folder, "sql", query, "--format", format])
            runs = {
                peer: best([sys.executable, "-c", script, query, Path(folder, "warehouse.duckdb")])
                for peer, script in peers.items()
            }
            assert len({digest(run.output, format) for run in (ours, *runs.values())}) == 1
            theirs = {peer: f"{run} ({run.seconds / ours.seconds:.1f})" for peer, run in runs.items()}
            lines.append([case.format(rows=rows), ours, theirs["DuckDB COPY"], theirs.get("pandas", "")])
    return table(["case", "`starlode sql`", "DuckDB's `COPY` from Python", "DuckDB, then pandas"], lines)
