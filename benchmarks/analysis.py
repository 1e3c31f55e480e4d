"""The analyses on the TPC-H star against their peers, as whole processes, imports included."""

import json
import math
import shutil
import sys
from pathlib import Path

from benchmarks.analysis_jobs import JOBS
from benchmarks.measure import ROOT, cached, run_process, table, verdict
from benchmarks.tpch.prepare import load, project, scratch_copy

AGAINST_PANDAS = ("profile", "contrast", "why")


def prepare(quick: bool) -> Path:
    """The project without aggregates, so that every analysis reads the fact."""

    def make(folder: Path) -> None:
        with scratch_copy(project(quick).parent) as scratch:
            load(scratch, aggregates=False)
            shutil.move(scratch / "project", folder)

    return cached(f"{project(quick).parent.name}-without-aggregates", make) / "project"


def figures(quick: bool) -> str:
    header = ["method", "Starlode", "peer", "time", "memory"]
    return table(header, [_compare(prepare(quick), name) for name in JOBS])


def _compare(folder: Path, name: str) -> list[object]:
    command: list[str | Path] = [sys.executable, "-m", "benchmarks.analysis_jobs", folder, name]
    ours, peer = (run_process([*command, side], cwd=ROOT) for side in "01")
    for figure, expected in zip(json.loads(ours.output), json.loads(peer.output), strict=True):
        if not math.isclose(figure, expected, rel_tol=JOBS[name][2]):
            raise RuntimeError(f"{name} gave {figure}, and its peer {expected}")
    ratios = ours.seconds / peer.seconds, ours.peak_mb / peer.peak_mb
    targets = (0.5, 0.25) if name in AGAINST_PANDAS else (1.2, None)
    judged = (
        f"{ratio:.2f}" + (f", target {target}: {verdict(ratio <= target)}" if target else "")
        for ratio, target in zip(ratios, targets, strict=True)
    )
    return [f"`{name}`", ours, peer, *judged]
