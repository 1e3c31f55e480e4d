"""A first and a second load, as whole processes, against dlt and dbt-duckdb.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install -r benchmarks/load_requirements.txt
    python -m benchmarks.load --peers /tmp/peers/bin/python

Targets, against the better peer: the first load 2 times as fast, the second 3 times.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb

import starlode
from benchmarks import load_data, load_peers
from benchmarks.measure import Run, compile_sources, print_table, run_process

LINES = 1_000_000
TOTALS = "SELECT count(*), sum(revenue), (SELECT count(*) - 1 FROM dim_customer) FROM fact_sales"


def load_ours(folder: Path, **options: Any) -> Run:
    return run_process([Path(sys.executable).with_name("starlode"), "load"], cwd=folder, **options)


def both_loads(tool: str, python: Path) -> tuple[list[Run], list[Any]]:
    """The two loads in a fresh folder, and the totals after them."""
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), []
        if tool == "starlode":
            (folder / "starlode.yaml").write_text(load_data.MODEL)
        else:
            load_peers.set_up(tool, folder)
        for number, write in enumerate((load_data.write_first, load_data.write_second), 1):
            write(folder, LINES)
            if tool == "starlode":
                runs.append(load_ours(folder))
            else:
                command, environment = load_peers.command(
                    tool, python, f"lines/{number}.csv", first=number == 1
                )
                runs.append(run_process(command, cwd=folder, env=environment))
        if tool == "starlode":
            return runs, starlode.open(folder).sql(TOTALS).rows()
        with duckdb.connect(folder / "peer.duckdb", read_only=True) as connection:
            return runs, connection.execute(load_peers.TOTALS[tool]).fetchall()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peers", type=Path, help="the Python of an environment with dlt and dbt-duckdb")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    compile_sources()
    best: dict[str, list[Run]] = {}
    totals = set()
    for _ in range(arguments.repeats):
        for tool in ("starlode", "dlt", "dbt") if arguments.peers else ("starlode",):
            runs, [found] = both_loads(tool, arguments.peers)
            totals.add(found)
            best[tool] = [
                min(pair, key=lambda run: run.seconds)
                for pair in zip(runs, best.get(tool, runs), strict=True)
            ]
    if len(totals) != 1:
        sys.exit(f"The results differ: {totals}")
    rows = [
        [tool, *(f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB" for run in runs)] for tool, runs in best.items()
    ]
    if arguments.peers:
        ratios = (
            min(dlt.seconds, dbt.seconds) / ours.seconds
            for ours, dlt, dbt in zip(*best.values(), strict=True)
        )
        rows.append(["better peer / starlode", *(f"{ratio:.1f}" for ratio in ratios)])
    print_table(["", "first load", "second load"], rows)


if __name__ == "__main__":
    main()
