"""Planning beside DuckDB's own time, and a whole `starlode query` beside a bare process, on FoodMart."""

import os
import shlex
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import starlode
from benchmarks.measure import ROOT, SHARED_DATA, best_of, compile_sources, print_table, run_process
from starlode.cube.query import Query

PLANNING_TARGET = 0.5
PROCESS_TARGET = 2
REPEATS = 9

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
    "formulas": Query(measures=("revenue", "ytd(revenue)", "growth(revenue, month)"), by=("date.month",)),
}


def planning(project: Path) -> None:
    """In a process whose tables are in memory, where DuckDB is at its quickest."""
    cube, rows = starlode.open(project).cube(), []
    for name, query in QUERIES.items():
        result = cube.answer(cube.plan(query))
        best_of(30, result.rows)
        cube.engine.settle()
        own, duckdb = best_of(30, partial(cube.plan, query))[0], best_of(30, result.rows)[0]
        rows.append(
            [name, f"{own * 1000:.2f}", f"{duckdb * 1000:.1f}", f"{own / duckdb:.2f}", PLANNING_TARGET]
        )
    print_table(["query", "planning, ms", "DuckDB, ms", "ratio", "target"], rows)


def processes(project: Path) -> None:
    commands = {
        "import duckdb, select 1": [sys.executable, "-c", "import duckdb; duckdb.sql('select 1').fetchall()"]
    }
    program = Path(sys.executable).with_name("starlode")
    commands |= {name: [program, *shlex.split(query.command())[1:]] for name, query in QUERIES.items()}
    rounds = [[run_process(command, cwd=project) for command in commands.values()] for _ in range(REPEATS)]
    best = [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]
    print_table(
        ["process", "ms", "ratio", "target", "peak MB"],
        (
            [
                name,
                f"{run.seconds * 1000:.0f}",
                f"{run.seconds / best[0].seconds:.2f}",
                PROCESS_TARGET,
                f"{run.peak_mb:.0f}",
            ]
            for name, run in zip(commands, best, strict=True)
        ),
    )


if __name__ == "__main__":
    compile_sources()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"FOODMART_DIR": str(SHARED_DATA / "foodmart"), "XDG_STATE_HOME": folder}
        shutil.copy(ROOT / "schemas" / "foodmart.yaml", Path(folder) / "starlode.yaml")
        # In a process of its own, since a child's peak memory counts that of the parent that forked it.
        run_process([Path(sys.executable).with_name("starlode"), "load"], cwd=folder)
        processes(Path(folder))
        planning(Path(folder))
