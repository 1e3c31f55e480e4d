"""The analyses on the TPC-H star against their peers, each in a process of its own.

    python -m benchmarks.analysis PROJECT [CASE...]

`benchmarks.tpch.prepare` makes the project. Times are of whole processes, imports included.
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.analysis_jobs import JOBS
from benchmarks.measure import ROOT, compile_sources, print_table, run_process

AGAINST_PANDAS = ("profile", "contrast", "why")


def measure(project: Path, names: list[str], repeats: int) -> Iterator[list[object]]:
    for name in names:
        command = [sys.executable, "-m", "benchmarks.analysis_jobs", project, name]
        runs = [[run_process([*command, side], cwd=ROOT) for side in "01"] for _ in range(repeats)]
        ours, peer = (min(side, key=lambda run: run.seconds) for side in zip(*runs, strict=True))
        for figure, expected in zip(json.loads(ours.output), json.loads(peer.output), strict=True):
            if not math.isclose(figure, expected, rel_tol=JOBS[name][2]):
                raise SystemExit(f"{name} gave {figure}, and its peer {expected}")
        time, memory = ours.seconds / peer.seconds, ours.peak_mb / peer.peak_mb
        is_met = (time <= 0.5 and memory <= 0.25) if name in AGAINST_PANDAS else time <= 1.2
        yield [
            *(name, f"{ours.seconds:.2f}", f"{peer.seconds:.2f}", f"{time:.2f}"),
            *(f"{ours.peak_mb:,.0f}", f"{peer.peak_mb:,.0f}", f"{memory:.2f}", "met" if is_met else "missed"),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(JOBS))
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    compile_sources()
    print_table(
        ["method", "seconds", "peer", "ratio", "peak MB", "peer", "ratio", "target"],
        measure(options.project.resolve(), options.cases or list(JOBS), options.repeats),
    )


if __name__ == "__main__":
    main()
