"""From a table in memory to a result in memory, with kernels warm: Starlode against the quickest peer."""

import gc
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from statistics import geometric_mean
from typing import Any, NamedTuple

from benchmarks.measure import table, verdict
from benchmarks.patterns.cases import CASES, QUICK_CASES, Case, lines
from benchmarks.patterns.tools import tools_for

# The least ratio, and the least geometric mean.
_TARGETS = {"frequent": (2, 5), "sequences": (2, 5), "closed": (1, 2), "maximal": (1, 2), "rules": (1, 2)}
_SECONDS_A_TOOL = 0.15  # a case is run again until this much time has gone into it
_SECONDS_ONCE = 0.5  # only a longer run is not repeated at all
_MOST_RUNS = 9


class _Timed(NamedTuple):
    case: Case
    results: int
    ours: float
    theirs: float
    peer: str


def prepare(quick: bool) -> None:
    """Compile and load the kernels for sparse and dense baskets, since a long run is not repeated."""
    for case in (*QUICK_CASES, Case("rules", "mushroom", 2400, 0.9)):
        tools_for(case)[0].run(lines(case.dataset), case)


def figures(quick: bool) -> str:
    cases = QUICK_CASES if quick else CASES
    by_set = groupby(sorted(cases, key=lambda case: case.dataset), lambda case: case.dataset)
    timed = [each for dataset, own in by_set for each in _compare(dataset, list(own))]
    timed.sort(key=lambda each: cases.index(each.case))
    summary = []
    for kind, targets in _TARGETS.items():
        ratios = [each.theirs / each.ours for each in timed if each.case.kind == kind]
        found = zip((min(ratios), geometric_mean(ratios)), targets, strict=True)
        summary.append([kind, len(ratios), *(f"{x:.1f}, target {t}: {verdict(x >= t)}" for x, t in found)])
    rows = (
        [case, f"{results:,}", f"{1000 * ours:,.1f}", f"{1000 * theirs:,.1f}", peer, f"{theirs / ours:.1f}"]
        for case, results, ours, theirs, peer in timed
    )
    return "\n\n".join(
        [
            table(["kind", "cases", "least ratio", "geometric mean"], summary),
            "<details><summary>Every case</summary>",
            table(["case", "results", "Starlode, ms", "best peer, ms", "that peer", "ratio"], rows),
            "</details>",
        ]
    )


def _compare(dataset: str, cases: list[Case]) -> Iterator[_Timed]:
    """A peer's conversion of the table is timed once, and added to each of its runs."""
    converted = cache(lambda convert: _best(partial(convert, lines(dataset))))
    for case in cases:
        times, digests = {}, {}
        for tool in tools_for(case):
            tool.warm_up(lines(dataset), case)
            converting, data = converted(tool.convert)
            mining, result = _best(partial(tool.run, data, case))
            times[tool.name], digests[tool.name] = converting + mining, tool.digest(result, case)
            del result
        if len(set(digests.values())) > 1:
            raise RuntimeError(f"The results of {case} differ: {digests}")
        ours, peer = times.pop("starlode"), min(times, key=times.__getitem__)
        yield _Timed(case, digests[peer].patterns, ours, times[peer], peer)


def _best(job: Callable[[], Any]) -> tuple[float, Any]:
    """Freeing a result is not timed, and the garbage collector stays off, which spares the peers."""
    times: list[float] = []
    gc.disable()
    while len(times) < _MOST_RUNS and sum(times) < (_SECONDS_A_TOOL if len(times) > 1 else _SECONDS_ONCE):
        result = None
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result
