"""A first and a second load, as whole processes, against dlt and dbt-duckdb."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb

import starlode
from benchmarks import load_data, load_peers
from benchmarks.measure import STARLODE, Run, peer_python, run_process, table, verdict

LINES = 1_000_000
QUICK_LINES = 20_000
_TARGETS = (2, 3)  # the better peer's time over ours, for each load
_REPEATS = {"Starlode": 3, "dlt": 3, "dbt": 1}  # dbt is far behind, and slow to run
_TOTALS = "SELECT count(*), sum(revenue), (SELECT count(*) - 1 FROM dim_customer) FROM fact_sales"


def prepare(quick: bool) -> None:
    _peers()


def figures(quick: bool) -> str:
    attempts: dict[str, list[list[Run]]] = {tool: [] for tool in _REPEATS}
    totals = set()
    for attempt in range(1 if quick else max(_REPEATS.values())):
        for tool in (tool for tool, repeats in _REPEATS.items() if attempt < repeats):
            runs, found = _both_loads(tool, QUICK_LINES if quick else LINES)
            attempts[tool].append(runs)
            totals.update(found)
    if len(totals) != 1:
        raise RuntimeError(f"The results differ: {totals}")
    best = {tool: [fastest(runs) for runs in zip(*found, strict=True)] for tool, found in attempts.items()}
    ratios = [min(a.seconds, b.seconds) / ours.seconds for ours, a, b in zip(*best.values(), strict=True)]
    rows: list[list[object]] = [[_named(tool), *runs] for tool, runs in best.items()]
    rows.append(["the better peer's time over ours", *(f"{ratio:.2f}" for ratio in ratios)])
    rows.append(["the target", *(f"{t}: {verdict(r >= t)}" for t, r in zip(_TARGETS, ratios, strict=True))])
    return table(["", "first load", "second load"], rows)


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def _peers() -> Path:
    return peer_python("load-peers", Path(__file__).with_name("load_requirements.txt"))


def _named(tool: str) -> str:
    if package := load_peers.PACKAGES.get(tool):
        script = f"from importlib.metadata import version; print(version({package!r}))"
        return f"{package} {run_process([_peers(), '-c', script]).output.strip()}"
    return tool


def _both_loads(tool: str, lines: int) -> tuple[list[Run], list[Any]]:
    """The two loads in a fresh folder, and the totals after them."""
    is_peer = tool in load_peers.PACKAGES
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), []
        if is_peer:
            load_peers.set_up(tool, folder)
        else:
            (folder / "starlode.yaml").write_text(load_data.MODEL)
        for number, write in enumerate((load_data.write_first, load_data.write_second), 1):
            write(folder, lines)
            if is_peer:
                command, env = load_peers.command(tool, _peers(), f"lines/{number}.csv", first=number == 1)
                runs.append(run_process(command, cwd=folder, env=env))
            else:
                runs.append(run_process([STARLODE, "load"], cwd=folder))
        if not is_peer:
            return runs, starlode.open(folder).sql(_TOTALS).rows()
        with duckdb.connect(folder / "peer.duckdb", read_only=True) as connection:
            return runs, connection.execute(load_peers.TOTALS[tool]).fetchall()
