"""Whether a load's cost follows the change and not the warehouse, and whether a large one fits in memory."""

import os
import shutil
import tempfile
from pathlib import Path

import starlode
from benchmarks import load_data
from benchmarks.load import LINES, QUICK_LINES, fastest
from benchmarks.measure import STARLODE, Run, run_process, table, verdict
from starlode.warehouse.connection import MEMORY_VARIABLE

_LARGE = 20_000_000
_LIMIT_MB = 2_000
_GROWTH = 1.5  # the most that the second load may cost on the large warehouse, over the small one
_REPEATS = 3


def figures(quick: bool) -> str:
    few, many = (QUICK_LINES, 2 * QUICK_LINES) if quick else (LINES, _LARGE)
    small, large = _three_loads(few), _three_loads(many)
    shuffled = _three_loads(many, shuffled=True, repeats=1)
    ratios = [b.seconds / a.seconds for a, b in zip(small, large, strict=True)]
    fits = max(large[0].peak_mb, shuffled[0].peak_mb) <= _LIMIT_MB
    rows: list[list[object]] = [
        [f"{few:,}", *small],
        [f"{many:,}", *large],
        [f"{many:,} in no order", *shuffled],
        ["the large one's time over the small one's", *(f"{ratio:.2f}" for ratio in ratios)],
        [
            "the target",
            f"{_LIMIT_MB:,} MB: {verdict(fits)}",
            f"{_GROWTH}: {verdict(ratios[1] <= _GROWTH)}",
            "",
        ],
    ]
    return table(["lines", "first load", "second load", "scattered updates"], rows)


def _three_loads(lines: int, *, shuffled: bool = False, repeats: int = _REPEATS) -> list[Run]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "starlode.yaml").write_text(load_data.MODEL)
        load_data.write_first(folder, lines, shuffled=shuffled)
        runs = [_load(folder)]
        load_data.write_second(folder, lines)
        runs.append(_best_load(folder, repeats))
        before = _totals(folder)
        load_data.write_scattered(folder, lines)
        runs.append(_best_load(folder, repeats))
        if _totals(folder) != (lines + load_data.NEW_LINES, before[1] + load_data.NEW_LINES):
            raise RuntimeError(f"The totals are wrong: {before}, then {_totals(folder)}")
        return runs


def _load(folder: Path) -> Run:
    return run_process([STARLODE, "load"], cwd=folder, env=os.environ | {MEMORY_VARIABLE: f"{_LIMIT_MB}MB"})


def _best_load(folder: Path, repeats: int) -> Run:
    """Each attempt starts from the same store. Its files never change, so links to them are a copy."""
    store, saved, runs = folder / "store", folder / "saved", []
    shutil.copytree(store, saved, copy_function=os.link)
    for _ in range(repeats):
        shutil.rmtree(store)
        shutil.copytree(saved, store, copy_function=os.link)
        runs.append(_load(folder))
    shutil.rmtree(saved)
    return fastest(runs)


def _totals(folder: Path) -> tuple[int, ...]:
    return starlode.open(folder).sql("SELECT count(*), sum(units) FROM fact_sales").rows()[0]
