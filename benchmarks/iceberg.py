"""Iceberg cubes against DuckDB's GROUP BY CUBE ... HAVING, from an Arrow table to an Arrow table.

python -m benchmarks.iceberg                  6, 8 and 10 dimensions
python -m benchmarks.iceberg 8 --text         one case, with text for members
python -m benchmarks.iceberg 8 --command      the whole command, cold and warm, and a refusal
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measure import best_of, compile_sources, print_table, run_process

MEMBERS = (100, 50, 20, 1000, 10, 200, 5, 30, 500, 12)
TARGET = 20  # times faster, from 8 dimensions up
MEMORY_CAP = 2 * 10**9


def facts(dimensions: int, rows: int, *, text: bool) -> pa.Table:
    """Independent dimensions whose members follow Zipf's law, and an amount that is sometimes negative."""
    random = np.random.default_rng(1)
    columns = {}
    for number, size in enumerate(MEMBERS[:dimensions]):
        weights = 1 / np.arange(1, size + 1)
        members = pa.array(
            [f"member {member}" if text else member for member in random.permutation(size).tolist()]
        )
        columns[f"d{number}"] = members.take(random.choice(size, rows, p=weights / weights.sum()))
    return pa.table(columns | {"amount": random.integers(-100, 1000, rows)})


def starlode_cube(table: pa.Table, levels: list[str], min_count: int) -> pa.Table:
    from starlode import mining

    return mining.iceberg(table, "amount", by=levels, min_count=min_count).to_arrow()


def duckdb_cube(table: pa.Table, levels: list[str], min_count: int) -> pa.Table:
    listed = ", ".join(levels)
    sql = f"""
        SELECT {listed}, count(*) AS count, sum(amount) AS amount FROM facts
        GROUP BY CUBE ({listed}) HAVING count(*) >= {min_count}"""
    with duckdb.connect(config={"temp_directory": f"{tempfile.gettempdir()}/spilled"}) as connection:
        return connection.from_arrow(table).query("facts", sql).to_arrow_table()


def measure_side(side: str, dimensions: int, options: argparse.Namespace) -> None:
    """In a process of its own, so that the peak memory is this side's."""
    table = facts(dimensions, options.rows, text=options.text)
    levels, cube = table.column_names[:-1], {"starlode": starlode_cube, "duckdb": duckdb_cube}[side]
    cube(table.slice(0, 100), levels, options.min_count)
    seconds, cells = best_of(3 if side == "starlode" else 1, lambda: cube(table, levels, options.min_count))
    digest = f"count(*), sum(hash({', '.join(levels)}, count::BIGINT, amount::BIGINT))::VARCHAR"
    print(json.dumps([seconds, *duckdb.from_arrow(cells).aggregate(digest).fetchall()[0]]))


def compare(dimensions: int, options: argparse.Namespace) -> list[object]:
    command = [sys.executable, "-m", "benchmarks.iceberg", str(dimensions), f"--rows={options.rows}"]
    command += [f"--min-count={options.min_count}", *(["--text"] if options.text else [])]
    ours = run_process([*command, "--side=starlode"])
    seconds, cells, digest = json.loads(ours.output)
    row = [dimensions, f"{cells:,}", f"{seconds:.2f} s", f"{ours.peak_mb:,.0f} MB"]
    try:
        with tempfile.TemporaryDirectory() as folder:
            limited = ["timeout", str(options.timeout + ours.seconds), *command, "--side=duckdb"]
            peer = run_process(limited, env=os.environ | {"TMPDIR": folder})
    except subprocess.CalledProcessError as error:
        if error.returncode != 124:
            raise
        return [*row, f"over {options.timeout} s", "", f"over {options.timeout / seconds:.0f}, unchecked"]
    peer_seconds, *found = json.loads(peer.output)
    assert found == [cells, digest], "the cells differ"
    missed = " (missed)" if dimensions >= 8 and peer_seconds < TARGET * seconds else ""
    return [*row, f"{peer_seconds:.1f} s", f"{peer.peak_mb:,.0f} MB", f"{peer_seconds / seconds:.0f}{missed}"]


def time_command(dimensions: int, options: argparse.Namespace) -> list[object]:
    """From a Parquet file to a Parquet file. A cold run compiles the kernels."""
    table = facts(dimensions, options.rows, text=options.text)
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(table, Path(folder, "facts.parquet"))
        command = [
            Path(sys.executable).with_name("starlode"),
            "mine",
            "iceberg",
            "amount",
            "--from=facts.parquet",
        ]
        command += ["--output=cells.parquet", *(f"--by={level}" for level in table.column_names[:-1])]
        place = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": folder}}
        cold, warm = (run_process([*command, f"--min-count={options.min_count}"], **place) for _ in range(2))
        start = time.perf_counter()
        refusal = subprocess.run(
            command, capture_output=True, text=True, timeout=options.timeout, preexec_fn=_cap_memory, **place
        )
        refused = f"{time.perf_counter() - start:.1f} s"
        assert "--min-count" in refusal.stderr, refusal.stderr
    return [dimensions, f"{cold.seconds:.1f} s", f"{warm.seconds:.1f} s", f"{warm.peak_mb:,.0f} MB", refused]


def _cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dimensions", type=int, nargs="*", default=[6, 8, 10])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--min-count", type=int, default=100)
    parser.add_argument("--text", action="store_true", help="members are text instead of integers")
    parser.add_argument("--timeout", type=int, default=600, help="seconds after which DuckDB is stopped")
    parser.add_argument("--command", action="store_true")
    parser.add_argument("--side", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        measure_side(options.side, options.dimensions[0], options)
        return
    compile_sources()
    if options.command:
        header = ["dimensions", "cold", "warm", "peak memory", "refusal of the full cube in 2 GB"]
    else:
        header = ["dimensions", "cells", "Starlode", "peak memory", "DuckDB", "peak memory", "times faster"]
    measure = time_command if options.command else compare
    print_table(header, [measure(dimensions, options) for dimensions in options.dimensions])


if __name__ == "__main__":
    main()
