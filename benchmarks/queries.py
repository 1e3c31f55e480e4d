"""Planning beside DuckDB's own time, and a whole `starlode query` beside a bare process, on FoodMart."""

import os
import shlex
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import starlode
from benchmarks.measure import ROOT, SHARED_DATA, STARLODE, best_of, run_process, table, verdict
from starlode.cube.cube import Cube
from starlode.cube.query import Query

PLANNING_TARGET = 0.5
PROCESS_TARGET = 2
REPEATS = 7

QUERIES = {
    "by one level": Query(measures=("units",), by=("product.family",)),
    "cross-tab with totals": Query(
        measures=("revenue", "customers"),
        by=("product.department",),
        columns=("date.quarter",),
        where=("store.state=CA,WA",),
        totals=True,
    ),
    "two facts": Query(measures=("units", "units_shipped"), by=("product.family", "date.quarter")),
    "time functions": Query(
        measures=("revenue", "ytd(revenue)", "growth(revenue, month)"), by=("date.month",)
    ),
    "a SQL condition": Query(measures=("units",), by=("date.month",), where=("store.state like 'C%'",)),
}


def figures(quick: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(FOODMART_DIR=str(SHARED_DATA / "foodmart"), XDG_STATE_HOME=folder)
        shutil.copy(ROOT / "schemas" / "foodmart.yaml", Path(folder) / "starlode.yaml")
        run_process([STARLODE, "load"], cwd=folder)
        commands = [[sys.executable, "-c", "import duckdb; duckdb.sql('select 1').fetchall()"]]
        commands += [[STARLODE, *shlex.split(query.command())[1:]] for query in QUERIES.values()]
        rounds = [[run_process(c, cwd=folder) for c in commands] for _ in range(1 if quick else REPEATS)]
        bare, *runs = (min(own, key=lambda run: run.seconds) for own in zip(*rounds, strict=True))
        cube, rows = starlode.open(folder).cube(), []
        for (name, query), run in zip(QUERIES.items(), runs, strict=True):
            own, duckdb = _planning(cube, query)
            planning = f"{own * 1000:.2f}", f"{duckdb * 1000:.1f}", _ratio(own / duckdb, PLANNING_TARGET)
            rows.append([name, *planning, run, _ratio(run.seconds / bare.seconds, PROCESS_TARGET)])
    header = ["query", "planning, ms", "DuckDB, ms", "ratio", "whole process", "ratio"]
    return f"{table(header, rows)}\n\nThe bare process took {bare}."


def _planning(cube: Cube, query: Query) -> tuple[float, float]:
    """Our seconds and DuckDB's, once the tables are in memory, where DuckDB is at its quickest."""
    result = cube.answer(cube.plan(query))
    best_of(30, result.rows)
    cube.engine.settle()
    return best_of(30, partial(cube.plan, query))[0], best_of(30, result.rows)[0]


def _ratio(ratio: float, target: float) -> str:
    return f"{ratio:.2f}: {verdict(ratio <= target)}"
