"""A stream of drill paths that no engine has seen."""

import statistics
from collections.abc import Iterator

from benchmarks.measure import table, verdict
from benchmarks.tpch.engines import ENGINES, PEERS, ask, check_equal, mean_ms
from benchmarks.tpch.prepare import QUICK_SCALE, at_scale

SEED = 11
QUERIES = {2: 100, 10: 60}  # by scale factor
TARGETS = {"starlode": {2: 20, 10: 50}, "starlode, no aggregates": {2: 1.3, 10: 1.3}}


def prepare(quick: bool) -> None:
    for scale in [QUICK_SCALE] if quick else QUERIES:
        at_scale(scale)


def figures(quick: bool) -> str:
    header = ["scale", "engine", "geometric mean, ms", "times faster", "target", "slowest, ms"]
    counts = {QUICK_SCALE: 10} if quick else QUERIES
    rows = (row for scale, count in counts.items() for row in _rows(scale, count))
    return table([*header, "from aggregates", "peak MB"], rows)


def _rows(scale: float, count: int) -> Iterator[list[object]]:
    runs = {engine: ask(engine, at_scale(scale), SEED, count) for engine in ENGINES}
    check_equal(answers for answers, _ in runs.values())
    best = min(mean_ms(runs[peer][0]) for peer in PEERS)
    for engine, (answers, peak_mb) in runs.items():
        ratio, target = best / mean_ms(answers), TARGETS.get(engine, {}).get(scale)
        yield [
            *(scale, engine, f"{mean_ms(answers):.1f}", f"{ratio:.1f}"),
            f"{target}: {verdict(ratio >= target)}" if target else "",
            f"{max(answer['seconds'] for answer in answers) * 1000:,.0f}",
            f"{statistics.mean(answer['hit'] for answer in answers):.0%}" if engine == "starlode" else "",
            f"{peak_mb:,.0f}",
        ]
