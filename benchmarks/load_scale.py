"""Whether a load's cost follows the change and not the warehouse, and whether a large one fits in memory.

    python -m benchmarks.load_scale [--lines 20000000]

Targets: the nightly change costs at most 1.5 times as much as on 1M lines, and the first load completes
under a limit of 2 GB.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import starlode
from benchmarks import load_data
from benchmarks.load import LINES, load_ours
from benchmarks.measure import Run, compile_sources, print_table
from starlode.warehouse.connection import MEMORY_VARIABLE

LIMITED = os.environ | {MEMORY_VARIABLE: "2GB"}
REPEATS = 3


def three_loads(lines: int, *, shuffled: bool) -> list[Run]:
    """The first load, the nightly change and scattered updates. The last two are the best of a few."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "starlode.yaml").write_text(load_data.MODEL)
        load_data.write_first(folder, lines, shuffled=shuffled)
        runs = [load_ours(folder, env=LIMITED)]
        load_data.write_second(folder, lines)
        runs.append(_best_load(folder))
        before = _totals(folder)
        load_data.write_scattered(folder, lines)
        runs.append(_best_load(folder))
        if _totals(folder) != (lines + load_data.NEW_LINES, before[1] + load_data.NEW_LINES):
            sys.exit(f"The totals are wrong: {before}, then {_totals(folder)}")
        return runs


def _best_load(folder: Path) -> Run:
    """Each attempt starts from the same store. Its files never change, so links to them are a copy."""
    store, saved, runs = folder / "store", folder / "saved", []
    shutil.copytree(store, saved, copy_function=os.link)
    for _ in range(REPEATS):
        shutil.rmtree(store)
        shutil.copytree(saved, store, copy_function=os.link)
        runs.append(load_ours(folder, env=LIMITED))
    shutil.rmtree(saved)
    return min(runs, key=lambda run: run.seconds)


def _totals(folder: Path) -> tuple[int, ...]:
    return starlode.open(folder).sql("SELECT count(*), sum(units) FROM fact_sales").rows()[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lines", type=int, default=20_000_000)
    parser.add_argument("--shuffled", action="store_true", help="the first export is in no order")
    arguments = parser.parse_args()
    compile_sources()
    sizes = {lines: three_loads(lines, shuffled=arguments.shuffled) for lines in (LINES, arguments.lines)}
    rows = [
        [f"{n:,}", *(f"{run.seconds:.2f} s, {run.peak_mb:.0f} MB" for run in runs)]
        for n, runs in sizes.items()
    ]
    ratios = zip(sizes[LINES], sizes[arguments.lines], strict=True)
    rows.append(["ratio", *(f"{large.seconds / small.seconds:.2f}" for small, large in ratios)])
    print_table(["lines", "first load", "nightly change", "scattered updates"], rows)


if __name__ == "__main__":
    main()
