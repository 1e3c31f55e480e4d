"""What aggregates cost a first load of the TPC-H star, and a day's load on top of it."""

import shutil
from pathlib import Path

import duckdb

import starlode
from benchmarks.measure import Run, table, verdict
from benchmarks.tpch.prepare import load, project, scratch_copy

DAILY_LINES = 5000
TARGET = 0.5  # of the first load without them

prepare = project


def figures(quick: bool) -> str:
    first, daily, notes = {}, {}, ()
    for setting in ("off", "on"):
        with scratch_copy(project(quick).parent) as folder:
            shutil.rmtree(folder / "project")
            first[setting] = load(folder, aggregates=setting == "on")
            daily[setting] = _daily_load(folder, aggregates=setting == "on")
            notes = starlode.open(folder / "project").aggregates().notes
    added = first["on"].seconds / first["off"].seconds - 1
    rows = ([setting, first[setting], daily[setting]] for setting in first)
    summary = (
        f"They add {added:.0%} to the first load, for a target of {TARGET:.0%}: {verdict(added <= TARGET)}."
    )
    return f"{table(['aggregates', 'first load', 'daily load'], rows)}\n\n{' '.join([summary, *notes])}"


def _daily_load(folder: Path, *, aggregates: bool) -> Run:
    """Load one more file of lines, for the orders of the last days."""
    data = folder / "data"
    latest = f"SELECT o_orderkey FROM '{data}/orders.parquet' ORDER BY o_orderdate DESC, o_orderkey"
    lines = (
        f"SELECT * REPLACE (l_linenumber + 1000 AS l_linenumber) FROM '{data}/lineitem.parquet'"
        f" WHERE l_orderkey IN ({latest} LIMIT {DAILY_LINES}) AND l_linenumber = 1"
    )
    duckdb.sql(f"COPY ({lines}) TO '{data}/lineitem_day.parquet'")
    return load(folder, aggregates=aggregates)
