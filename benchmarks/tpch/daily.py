"""A day's load on top of the TPC-H star, with and without aggregates."""

from pathlib import Path

import duckdb

from benchmarks.measure import Run
from benchmarks.tpch.prepare import load

LINES = 5000


def daily_load(folder: Path, day: int, *, aggregates: bool) -> Run:
    """Load one more file of lines, for the orders of the last days."""
    data = folder / "data"
    latest = (
        f"SELECT o_orderkey FROM '{data}/orders.parquet' ORDER BY o_orderdate DESC, o_orderkey LIMIT {LINES}"
    )
    lines = (
        f"SELECT * REPLACE (l_linenumber + {100 * day} AS l_linenumber) FROM '{data}/lineitem.parquet'"
        f" WHERE l_orderkey IN ({latest}) AND l_linenumber = 1"
    )
    duckdb.sql(f"COPY ({lines}) TO '{data}/lineitem_day_{day}.parquet'")
    return load(folder, aggregates=aggregates)


def remove_days(folder: Path) -> None:
    for path in (folder / "data").glob("lineitem_day_*.parquet"):
        path.unlink()
