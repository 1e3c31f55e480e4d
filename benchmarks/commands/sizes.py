"""Every command at three sizes, and the commonest requests through Python, the server and the page."""

import shutil
import tempfile
from pathlib import Path

import starlode
from benchmarks.commands import interfaces, jobs
from benchmarks.commands.data import shop
from benchmarks.commands.growth import GROWTH, growth
from benchmarks.measure import CACHE, Run, table

SIZES = {False: (50_000, 1_000_000, 10_000_000), True: (50_000, 100_000)}
LONG_LIVED = {"Python": interfaces.python, "server": interfaces.server, "page": interfaces.page}


def prepare(quick: bool) -> None:
    for rows in SIZES[quick]:
        shop(rows)
    _compile_kernels()


def figures(quick: bool) -> str:
    sizes = SIZES[quick]
    commands, sessions = zip(*map(_measure, sizes), strict=True)
    heads = [f"{rows:,} rows" for rows in sizes]
    by_command = [
        [name, *(runs[name] for runs in commands), *growth(commands[-2][name], commands[-1][name])]
        for name in jobs.COMMAND_LINE
    ]
    by_request = []
    for interface in LONG_LIVED:
        times, peaks = zip(*(timed[interface] for timed in sessions), strict=True)
        for name in times[0]:
            shown = (f"{seconds[name] * 1000:,.0f} ms" for seconds in times)
            by_request.append([f"{interface}: {name}", *shown, f"{times[-1][name] / times[-2][name]:.1f}"])
        shown = (f"{peak:,.0f} MB" for peak in peaks)
        by_request.append([f"{interface}: peak memory", *shown, f"{peaks[-1] / peaks[-2]:.1f}"])
    return "\n\n".join(
        [table(["command", *heads, *GROWTH], by_command), table(["request", *heads, "growth"], by_request)]
    )


def _measure(rows: int) -> tuple[dict[str, Run], dict[str, interfaces.Timed]]:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        project, runs = _project(rows, Path(folder)), {}
        for name, words in jobs.COMMAND_LINE.items():
            if name == jobs.NIGHTLY_LOAD:
                (project / "tonight.csv").rename(project / "lines" / "tonight.csv")
            if name == "rollback":
                assert starlode.open(project).sql("SELECT count(*) FROM fact_sales").rows() == [(rows,)]
                sessions = {interface: measure(project) for interface, measure in LONG_LIVED.items()}
            runs[name] = interfaces.command(project, words)
        return runs, sessions


def _compile_kernels() -> None:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        project = _project(min(SIZES[True]), Path(folder))
        for name in ("load, the first", "mine rules", "mine sequences", "mine iceberg", "mine gradients"):
            interfaces.command(project, jobs.COMMAND_LINE[name])


def _project(rows: int, folder: Path) -> Path:
    return shutil.copytree(
        shop(rows), folder / "shop", copy_function=lambda old, new: Path(new).hardlink_to(old)
    )
