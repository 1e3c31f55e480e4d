"""Peak memory, with each tool in a process of its own that reads the table from an Arrow file (Linux)."""

import re
import sys
import tempfile
from pathlib import Path

import pyarrow as pa

from benchmarks.measure import ROOT, run_process, table, verdict
from benchmarks.patterns.cases import CASES, Case, lines
from benchmarks.patterns.tools import tools_for

_NAMED = {str(case): case for case in CASES}
_MEASURED = (
    *("frequent/groceries/10", "frequent/chess/1279", "frequent/retail/5", "closed/retail/5"),
    *("rules/chess/1918", "sequences/SIGN/73"),
)


def figures(quick: bool) -> str:
    header = [
        "case",
        "Starlode adds, MB",
        "leanest peer adds",
        "Starlode's process",
        "leanest peer's process",
    ]
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            _compare(_NAMED[name], Path(folder, "lines.arrow")) for name in _MEASURED[: 1 if quick else None]
        ]
    return table([*header, "no higher"], rows)


def _compare(case: Case, file: Path) -> list[object]:
    with pa.ipc.new_file(file, lines(case.dataset).schema) as writer:
        writer.write_table(lines(case.dataset))
    runs = (
        run_process([sys.executable, "-m", __name__, str(case), tool.name, file], cwd=ROOT)
        for tool in tools_for(case)
    )
    (added, peak), *peers = (list(map(int, run.output.split())) for run in runs)
    least_added, least_peak = map(min, zip(*peers, strict=True))
    return [
        case,
        *(f"{size:,}" for size in (added, least_added, peak, least_peak)),
        verdict(peak <= least_peak),
    ]


def _megabytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def _measure(name: str, tool_name: str, file: str) -> None:
    """Print what the run adds to a process that has its libraries and the table, and that process's peak."""
    case = _NAMED[name]
    [tool] = [tool for tool in tools_for(case) if tool.name == tool_name]
    rows = pa.ipc.open_file(pa.OSFile(file)).read_all()
    tool.warm_up(rows, case)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts afresh
    before = _megabytes("VmRSS")
    tool.run(tool.convert(rows), case)
    print(_megabytes("VmHWM") - before, _megabytes("VmHWM"))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
