"""Whole commands: their times with kernels to compile and cached, and refusals under a memory cap."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import SHARED_DATA, compile_sources, print_table, run_process

_STARLODE = Path(sys.executable).with_name("starlode")
_CAP = 2 * 10**9

_TIMED = (
    "itemsets --from baskets/retail.dat --min-count 89",
    "rules --from baskets/retail.dat --min-count 89",
    "sequences --from sequences/SIGN.txt --min-count 73",
)
_TOO_MANY = (
    "itemsets --from baskets/chess.dat",
    "itemsets --from baskets/chess.dat --closed",
    "itemsets --from baskets/retail.dat",
    "rules --from baskets/chess.dat",
    "sequences --from sequences/SIGN.txt",
)


def report_times() -> None:
    def rows() -> Iterator[list[object]]:
        for command in _TIMED:
            with tempfile.TemporaryDirectory() as cache:
                options = {"cwd": SHARED_DATA, "env": os.environ | {"NUMBA_CACHE_DIR": cache}}
                cold, *warm = (
                    run_process([_STARLODE, "mine", *command.split()], stderr=subprocess.DEVNULL, **options)
                    for _ in range(4)
                )
            best = min(warm, key=lambda run: run.seconds)
            yield [f"`{command}`", f"{cold.seconds:.1f}", f"{best.seconds:.2f}", f"{best.peak_mb:.0f}"]

    compile_sources()
    print_table(["starlode mine", "first run, s", "later runs, s", "peak, MiB"], rows())


def report_refusals() -> None:
    """Ask for all that one basket holds; then, under the same cap, for the count that the refusal names."""

    def capped(command: str, count: str, output: Path) -> tuple[str, subprocess.CompletedProcess[str]]:
        start = time.perf_counter()
        done = subprocess.run(
            [_STARLODE, "mine", *command.split(), "--min-count", count, "--output", output],
            cwd=SHARED_DATA,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (_CAP, _CAP)),
            capture_output=True,
            text=True,
        )
        return f"{time.perf_counter() - start:.1f}", done

    def rows(output: Path) -> Iterator[list[object]]:
        import pyarrow.parquet

        for command in _TOO_MANY:
            seconds, refused = capped(command, "1", output)
            if not (named := re.search(r"--min-count (\d+) .* fits", refused.stderr)):
                raise SystemExit(f"{command} was not refused: {refused.stderr}")
            again, done = capped(command, named[1], output)
            if done.returncode:
                raise SystemExit(f"{command} failed at the count it named: {done.stderr}")
            yield [
                f"`{command}`",
                seconds,
                named[1],
                again,
                f"{pyarrow.parquet.read_metadata(output).num_rows:,}",
            ]

    compile_sources()
    with tempfile.TemporaryDirectory() as folder:
        header = [
            "starlode mine, at --min-count 1",
            "refused in, s",
            "count named",
            "that runs in, s",
            "results",
        ]
        print_table(header, rows(Path(folder, "result.parquet")))
