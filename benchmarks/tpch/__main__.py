"""python -m benchmarks.tpch FOLDER --scale 2 [--steps load,peers,queries,learn]

It needs `pip install -r benchmarks/tpch/requirements.txt`. Each step leaves its files in FOLDER.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import starlode
from benchmarks.measure import compile_sources, print_table, run_process
from benchmarks.tpch import prepare
from benchmarks.tpch.daily import daily_load, remove_days
from benchmarks.tpch.engines import ENGINES
from benchmarks.tpch.questions import STAR_SCHEMA_BENCHMARK

PEERS = ("duckdb", "chdb")
TARGETS = {2: 20, 10: 50}  # how many times faster than the better peer, by scale factor
TARGET_WITHOUT_AGGREGATES = 1.3

Answers = list[dict[str, Any]]


def time_loads(options: argparse.Namespace) -> None:
    """Target: aggregates add at most half to a first load."""
    prepare.generate(options.folder, options.scale)
    rows = []
    for aggregates in (False, True):
        remove_days(options.folder)
        first = prepare.load(options.folder, aggregates=aggregates, afresh=True)
        daily = min(daily_load(options.folder, day, aggregates=aggregates).seconds for day in (1, 2))
        rows.append(
            ["on" if aggregates else "off", f"{first.seconds:.1f}", f"{first.peak_mb:,.0f}", f"{daily:.2f}"]
        )
    print_table(["aggregates", "first load, s", "peak MB", "daily load, s"], rows)
    print(*starlode.open(options.folder / "project").aggregates().notes)


def ask(options: argparse.Namespace, engine: str, count: int) -> tuple[Answers, float]:
    """Each warms up until it has the fact in memory, which takes longer where few queries read it."""
    warm_up = options.warm_up if engine == "starlode" else min(options.warm_up, 20)
    arguments = map(str, (engine, options.folder, options.seed, count, warm_up))
    run = run_process([sys.executable, "-m", "benchmarks.tpch.engines", *arguments])
    return json.loads(run.output), run.peak_mb


def time_queries(options: argparse.Namespace) -> None:
    count, answers, peaks = options.queries, {}, {}
    for engine in ENGINES:
        answers[engine], peaks[engine] = ask(options, engine, count)
        for own, ours in zip(answers[engine], answers["starlode"], strict=True):
            assert own["digest"] == ours["digest"], f"{engine} gives other rows for {own['sql']}"
    means = {engine: _mean(found[:count]) for engine, found in answers.items()}
    best = min(means[peer] for peer in PEERS)
    targets = {
        "starlode": TARGETS.get(options.scale, ""),
        "starlode, no aggregates": TARGET_WITHOUT_AGGREGATES,
    }
    print_table(
        ["engine", "geometric mean, ms", "times faster", "target", "slowest, ms", "hits", "peak MB"],
        (
            [
                engine,
                f"{means[engine] * 1000:.1f}",
                f"{best / means[engine]:.1f}",
                targets.get(engine, ""),
                f"{max(answer['seconds'] for answer in found[:count]) * 1000:,.0f}",
                f"{statistics.mean(answer['hit'] for answer in found[:count]):.0%}",
                f"{peaks[engine]:,.0f}",
            ]
            for engine, found in answers.items()
        ),
    )
    print("Our slowest:", max(answers["starlode"][:count], key=lambda answer: answer["seconds"])["sql"])
    (options.folder / "answers.json").write_text(json.dumps(answers))


def learn(options: argparse.Namespace) -> None:
    """The thirteen queries, before and after a load has read a log of them."""
    flights = len(STAR_SCHEMA_BENCHMARK)
    answers = {
        name: found[-flights:]
        for name, found in json.loads((options.folder / "answers.json").read_text()).items()
    }
    (options.folder / "project" / "store" / "queries.log").unlink()
    ask(argparse.Namespace(**vars(options) | {"warm_up": 0}), "starlode", 0)
    print(f"The load that learns takes {prepare.load(options.folder, aggregates=True).seconds:.1f} s.")
    answers["starlode, after"] = ask(options, "starlode", 0)[0]
    assert [a["digest"] for a in answers["starlode, after"]] == [a["digest"] for a in answers["duckdb"]]
    engines = (*PEERS, "starlode", "starlode, after")
    rows = [
        [name, *(f"{answers[engine][n]['seconds'] * 1000:.1f}" for engine in engines)]
        for n, name in enumerate(STAR_SCHEMA_BENCHMARK)
    ]
    rows.append(["geometric mean", *(f"{_mean(answers[engine]) * 1000:.1f}" for engine in engines)])
    rows.append(["hits", *(sum(answer["hit"] for answer in answers[engine]) for engine in engines)])
    print_table(["query, ms", *engines], rows)


def _mean(answers: Answers) -> float:
    return statistics.geometric_mean(answer["seconds"] for answer in answers)


STEPS = {
    "load": time_loads,
    "peers": lambda options: prepare.copy_to_peers(options.folder),
    "queries": time_queries,
    "learn": learn,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=2)
    parser.add_argument("--steps", default=",".join(STEPS))
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--warm-up", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    compile_sources()
    for step in given.steps.split(","):
        STEPS[step](given)
