"""Whole commands: their times with kernels to compile and cached, and refusals under a memory cap."""

import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.measure import SHARED_DATA, STARLODE, Run, run_process, table

_CAP = 2 * 10**9
_TIMED = (
    "itemsets --from baskets/retail.dat --min-count 89",
    "rules --from baskets/retail.dat --min-count 89",
    "sequences --from sequences/SIGN.txt --min-count 73",
)
_TOO_MANY = (
    "sequences --from sequences/SIGN.txt",
    "itemsets --from baskets/chess.dat",
    "rules --from baskets/chess.dat",
)
REFUSAL = ["refused in", "count named", "which runs in", "results"]


def figures(quick: bool) -> str:
    most = 1 if quick else None
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        times = [[f"`{text}`", *cold_and_warm(text.split(), SHARED_DATA, env)] for text in _TIMED[:most]]
        refusals = [[f"`{text}`", *refusal(text.split(), SHARED_DATA, env)] for text in _TOO_MANY[:most]]
    return "\n\n".join(
        [
            table(["`starlode mine`, in this order", "first run", "later runs"], times),
            table(["`starlode mine`, at a count of 1 in 2 GB", *REFUSAL], refusals),
        ]
    )


def cold_and_warm(words: Sequence[str], folder: Path, env: dict[str, str]) -> tuple[Run, Run]:
    command: list[str | Path] = [STARLODE, "mine", *words]
    cold, warm = (run_process(command, cwd=folder, env=env, stderr=subprocess.DEVNULL) for _ in range(2))
    return cold, warm


def refusal(words: Sequence[str], folder: Path, env: dict[str, str]) -> list[str]:
    """Ask for everything under `ulimit -v`, and then for the count that the refusal names."""

    def capped(count: str, output: Path) -> tuple[str, subprocess.CompletedProcess[str]]:
        start = time.perf_counter()
        done = subprocess.run(
            [STARLODE, "mine", *words, "--min-count", count, "--output", output],
            cwd=folder,
            env=env,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (_CAP, _CAP)),
            capture_output=True,
            text=True,
        )
        return f"{time.perf_counter() - start:.1f} s", done

    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "result.parquet")
        seconds, refused = capped("1", output)
        if not (named := re.search(r"--min-count (\d+) .* fits", refused.stderr)):
            raise RuntimeError(f"{words} was not refused: {refused.stderr}")
        again, done = capped(named[1], output)
        if done.returncode:
            raise RuntimeError(f"{words} failed at the count that it named: {done.stderr}")
        return [seconds, named[1], again, f"{pq.read_metadata(output).num_rows:,}"]
