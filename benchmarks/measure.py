"""Timing, memory, tables and the cache: one way for every benchmark."""

import compileall
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

CACHE = (
    Path(os.environ.get("STARLODE_BENCHMARK_CACHE", "~/.cache/starlode-benchmarks")).expanduser().resolve()
)
STARLODE = Path(sys.executable).with_name("starlode")

T = TypeVar("T")

# Linux starts a process's peak memory at that of its parent, so a small process stands between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    """A finished process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:,.0f} MB"


def best_of(repeats: int, job: Callable[[], T]) -> tuple[float, T]:
    """The shortest of several runs of `job` in seconds, and what it returned."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = job()
        times.append(time.perf_counter() - start)
    return min(times), value


def run_process(command: Sequence[str | Path], **options: Any) -> Run:
    """Run `command` to its end; `options` go to `subprocess.run`."""
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as report:
        launch = [sys.executable, "-IS", "-c", _LAUNCHER, report.name, *command]
        code = subprocess.run(launch, stdout=output, check=False, **options).returncode
        output.seek(0)
        if code:
            raise subprocess.CalledProcessError(code, command, output.read())
        seconds, cpu_seconds, peak_mb = map(float, report.read().split())
        return Run(seconds, cpu_seconds, peak_mb, output.read())


@contextmanager
def listening(project: Path, words: list[str], **variables: str) -> Iterator[tuple[str, int]]:
    """A `starlode` command on a free port of this machine: the address that it prints, and its id."""
    with subprocess.Popen(
        [STARLODE, *words, "--port", "0", "-C", project],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | variables,
    ) as process:
        try:
            yield (
                next(found[0] for line in process.stdout if (found := re.search(r"\w+://\S+", line))),
                process.pid,
            )
        finally:
            process.terminate()


def peak_mb(pid: int) -> float:
    """Of a process that is still running."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's folder `name`, which `make` fills on first use. One left half made is made again."""
    folder, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (done.exists() and folder.exists()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


def peer_python(name: str, requirements: Path) -> Path:
    """The Python of a cached environment, for peers whose dependencies clash with ours."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", "-r", requirements], check=True)

    return cached(name, install) / "bin" / "python"


def compile_sources() -> None:
    """Write our bytecode, as an install does, so that no timed process pays for compiling it."""
    for part in ("starlode", "warehouse", "etl", "cube", "mining"):
        compileall.compile_dir(ROOT / part, quiet=1)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table in Markdown."""
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"
