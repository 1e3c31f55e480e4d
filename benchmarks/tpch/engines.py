"""One engine answering the questions in a process of its own."""

import json
import statistics
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

import starlode
from benchmarks.measure import ROOT, best_of, run_process
from benchmarks.tpch.questions import HIERARCHIES, STAR_SCHEMA_BENCHMARK, Paths, Question, drill_paths
from starlode.api.warehouse import Warehouse

WARM_UP_SEED = 1
# Starlode asks until it has the fact in memory, which takes longer where few queries read it.
WARM_UPS = {"starlode": 200, "starlode, no aggregates": 15, "duckdb": 10, "chdb": 10}
REPEATS = 3
PEERS = ("duckdb", "chdb")

Engine = Callable[[Question], tuple[pa.Table, bool]]  # the rows, and whether an aggregate gave them
Answers = list[dict[str, Any]]


@cache
def _warehouse(folder: Path) -> Warehouse:
    return starlode.open(folder / "project")


def ours(folder: Path, *, aggregates: bool) -> Engine:
    warehouse = _warehouse(folder)

    def answer(question: Question) -> tuple[pa.Table, bool]:
        where = [test.condition() for test in question.filters]
        query = warehouse.query(*question.measures, by=question.by, where=where, aggregates=aggregates)
        return query.to_arrow(), "fact_sales" not in query.sql

    return answer


def native_duckdb(folder: Path) -> Engine:
    connection = duckdb.connect(folder / "native.duckdb", read_only=True)
    return lambda question: (connection.sql(question.sql()).to_arrow_table(), False)


def merge_tree(folder: Path) -> Engine:
    from chdb.session import Session

    session = Session(str(folder / "chdb"))
    session.query("USE star")
    return lambda question: (session.query(question.sql(), "ArrowTable"), False)


ENGINES: dict[str, Callable[[Path], Engine]] = {
    "starlode": lambda folder: ours(folder, aggregates=True),
    "starlode, no aggregates": lambda folder: ours(folder, aggregates=False),
    "duckdb": native_duckdb,
    "chdb": merge_tree,
}


def member_paths(folder: Path) -> Paths:
    """Each dimension's members, read from the peer's tables so that our caches stay cold."""
    with duckdb.connect(folder / "native.duckdb", read_only=True) as connection:
        paths = {}
        for role, levels in HIERARCHIES.items():
            columns = ", ".join(name if name == "year" else f"CAST({name} AS VARCHAR)" for name in levels)
            last = "AND date_key <= (SELECT max(date_key) FROM fact_sales)" if role == "date" else ""
            where = f"{role}_key > 0 {last}"
            paths[role] = connection.execute(
                f"SELECT DISTINCT {columns} FROM dim_{role} WHERE {where} ORDER BY ALL"
            ).fetchall()
    return paths


def digest(rows: pa.Table, measures: int) -> str:
    """The same for the same rows in the same order, whatever types an engine gave them."""
    if not rows.num_rows:
        return ""
    numbered = rows.rename_columns([f"c{n}" for n in range(rows.num_columns)])
    kinds = ["VARCHAR"] * (rows.num_columns - measures) + ["DECIMAL(38, 4)"] * measures
    cells = ", ".join(f"CAST(CAST(c{n} AS {kind}) AS VARCHAR)" for n, kind in enumerate(kinds))
    lines = duckdb.from_arrow(numbered).select(f"row_number() OVER () AS n, concat_ws('|', {cells}) AS line")
    return str(lines.aggregate("md5(string_agg(line, ' ' ORDER BY n))").fetchall()[0][0])


def ask(engine: str, folder: Path, *stream: int) -> tuple[Answers, float]:
    """The answers and the peak MB. `stream` is a seed and a count; without it, the thirteen are asked."""
    command = [sys.executable, "-m", "benchmarks.tpch.engines", engine, folder, *map(str, stream)]
    run = run_process(command, cwd=ROOT)
    return json.loads(run.output), run.peak_mb


def check_equal(runs: Iterable[Answers]) -> None:
    for answers in zip(*runs, strict=True):
        assert len({answer["digest"] for answer in answers}) == 1, f"Rows differ for {answers[0]['sql']}"


def mean_ms(answers: Answers) -> float:
    return statistics.geometric_mean(answer["seconds"] for answer in answers) * 1000


def main(name: str, folder: Path, seed: int | None = None, count: int = 0) -> None:
    """Each query of a stream is timed once. The thirteen, as on a dashboard, are the best of a few runs."""
    answer = ENGINES[name](folder)
    if seed is None:
        questions, repeats = list(STAR_SCHEMA_BENCHMARK.values()), REPEATS
        warm_up = questions * REPEATS
    else:
        paths = member_paths(folder)
        questions, repeats = list(islice(drill_paths(paths, seed), count)), 1
        warm_up = list(islice(drill_paths(paths, WARM_UP_SEED), WARM_UPS[name]))
    for question in warm_up:
        answer(question)
    if name.startswith("starlode"):
        _warehouse(folder).cube().engine.settle()
    timed = [best_of(repeats, partial(answer, question)) for question in questions]
    found = [
        {"seconds": seconds, "hit": hit, "digest": digest(rows, len(asked.measures)), "sql": asked.sql()}
        for asked, (seconds, (rows, hit)) in zip(questions, timed, strict=True)
    ]
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
