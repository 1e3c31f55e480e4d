"""Peak memory, with each tool in a process of its own that reads the table from an Arrow file (Linux)."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from benchmarks.measure import ROOT, print_table, run_process
from benchmarks.patterns.cases import CASES, Case, lines
from benchmarks.patterns.tools import tools_for


def report(cases: list[Case]) -> None:
    def rows(file: Path) -> Iterator[list[object]]:
        for case in cases:
            with pa.ipc.new_file(file, lines(case.dataset).schema) as writer:
                writer.write_table(lines(case.dataset))
            ours, *peers = (
                list(
                    map(
                        int,
                        run_process(
                            [sys.executable, "-m", __name__, str(case), tool.name, file], cwd=ROOT
                        ).output.split(),
                    )
                )
                for tool in tools_for(case)
            )
            least = [min(figures) for figures in zip(*peers, strict=True)]
            yield [case, *(f"{megabytes:,}" for megabytes in (ours[0], least[0], ours[1], least[1]))]

    header = [
        "case",
        "Starlode adds, MiB",
        "leanest peer adds",
        "Starlode's process",
        "leanest peer's process",
    ]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder, "lines.arrow")))


def _megabytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def _measure(name: str, tool_name: str, file: str) -> None:
    """Print what the run adds to a process that has its libraries and the table, and that process's peak."""
    [case] = [case for case in CASES if str(case) == name]
    [tool] = [tool for tool in tools_for(case) if tool.name == tool_name]
    table = pa.ipc.open_file(pa.OSFile(file)).read_all()
    tool.run(table[:500], Case(case.kind, case.dataset, 500))
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts afresh
    before = _megabytes("VmRSS")
    tool.run(table, case)
    print(_megabytes("VmHWM") - before, _megabytes("VmHWM"))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
