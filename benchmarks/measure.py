"""Timing and memory, measured one way for every benchmark."""

import compileall
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

T = TypeVar("T")


@dataclass(frozen=True)
class Run:
    """A finished process."""

    seconds: float
    peak_mb: float
    output: str


def best_of(repeats: int, job: Callable[[], T]) -> tuple[float, T]:
    """The shortest of several runs of `job` in seconds, and what it returned."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = job()
        times.append(time.perf_counter() - start)
    return min(times), value


def run_process(command: Sequence[str | Path], **options: Any) -> Run:
    """Run `command` to its end; `options` go to `subprocess.Popen`."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output.read())
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def compile_sources() -> None:
    """Write our bytecode, as an install does, so that no timed process pays for compiling it."""
    for part in ("starlode", "warehouse", "etl", "cube", "mining"):
        compileall.compile_dir(ROOT / part, quiet=1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
