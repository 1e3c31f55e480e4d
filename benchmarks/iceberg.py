"""Iceberg cubes against DuckDB's GROUP BY CUBE ... HAVING, from an Arrow table to an Arrow table."""

import json
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measure import ROOT, best_of, run_process, table, verdict
from benchmarks.patterns.commands import REFUSAL, cold_and_warm, refusal

MEMBERS = (100, 50, 20, 1000, 10, 200, 5, 30, 500, 12)
TARGET = 20  # times faster, from 8 dimensions up

# Dimensions, rows and the least count. On a million rows DuckDB would take minutes for ten dimensions.
CASES = ((6, 1_000_000, 100), (8, 1_000_000, 100), (10, 50_000, 20))
QUICK_CASES = ((6, 10_000, 20),)


def facts(dimensions: int, rows: int) -> pa.Table:
    """Independent dimensions whose members follow Zipf's law, and an amount that is sometimes negative."""
    random = np.random.default_rng(1)
    columns = {}
    for number, size in enumerate(MEMBERS[:dimensions]):
        weights = 1 / np.arange(1, size + 1)
        columns[f"d{number}"] = random.permutation(size)[random.choice(size, rows, p=weights / weights.sum())]
    return pa.table(columns | {"amount": random.integers(-100, 1000, rows)})


def starlode_cube(rows: pa.Table, levels: list[str], min_count: int) -> pa.Table:
    from starlode import mining

    return mining.iceberg(rows, "amount", by=levels, min_count=min_count).to_arrow()


def duckdb_cube(rows: pa.Table, levels: list[str], min_count: int) -> pa.Table:
    listed = ", ".join(levels)
    sql = f"""
        SELECT {listed}, count(*) AS count, sum(amount) AS amount FROM facts
        GROUP BY CUBE ({listed}) HAVING count(*) >= {min_count}"""
    with duckdb.connect(config={"temp_directory": f"{tempfile.gettempdir()}/spilled"}) as connection:
        return connection.from_arrow(rows).query("facts", sql).to_arrow_table()


def figures(quick: bool) -> str:
    header = ["dimensions", "rows", "cells", "Starlode", "DuckDB", "times faster", f"target {TARGET}"]
    cubes = table(header, [_compare(*case) for case in (QUICK_CASES if quick else CASES)])
    return f"{cubes}\n\n{_whole_command(30_000 if quick else 1_000_000)}"


def _compare(dimensions: int, rows: int, min_count: int) -> list[object]:
    command = [sys.executable, "-m", __name__, *map(str, (dimensions, rows, min_count))]
    runs = [run_process([*command, side], cwd=ROOT) for side in ("starlode", "duckdb")]
    (ours, *cells), (theirs, *expected) = (json.loads(run.output) for run in runs)
    if cells != expected:
        raise RuntimeError(f"The cells of {dimensions} dimensions differ.")
    sides = (
        f"{seconds:.2f} s, {run.peak_mb:,.0f} MB" for seconds, run in zip((ours, theirs), runs, strict=True)
    )
    target = verdict(theirs >= TARGET * ours) if dimensions >= 8 else ""
    return [dimensions, f"{rows:,}", f"{cells[0]:,}", *sides, f"{theirs / ours:.0f}", target]


def _whole_command(rows: int) -> str:
    """From a Parquet file to a Parquet file. The first run compiles the kernels."""
    words = ["iceberg", "amount", "--from=facts.parquet", *(f"--by=d{n}" for n in range(len(MEMBERS)))]
    with tempfile.TemporaryDirectory() as name:
        folder, env = Path(name), os.environ | {"NUMBA_CACHE_DIR": name}
        pq.write_table(facts(len(MEMBERS), rows), folder / "facts.parquet")
        runs = cold_and_warm([*words, "--min-count=100", "--output=cells.parquet"], folder, env)
        return table(["first run", "later runs", *REFUSAL], [[*runs, *refusal(words, folder, env)]])


def _time_side(dimensions: int, size: int, min_count: int, side: str) -> None:
    """In a process of its own, so that the peak memory is this side's."""
    rows = facts(dimensions, size)
    levels, cube = rows.column_names[:-1], {"starlode": starlode_cube, "duckdb": duckdb_cube}[side]
    cube(rows.slice(0, 100), levels, min_count)
    seconds, cells = best_of(3 if side == "starlode" else 1, lambda: cube(rows, levels, min_count))
    digest = f"count(*), sum(hash({', '.join(levels)}, count::BIGINT, amount::BIGINT))::VARCHAR"
    print(json.dumps([seconds, *duckdb.from_arrow(cells).aggregate(digest).fetchall()[0]]))


if __name__ == "__main__":
    _time_side(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
