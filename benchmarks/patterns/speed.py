"""From a table in memory to a result in memory, with kernels warm: Starlode against the quickest peer."""

import gc
import time
from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.measure import print_table
from benchmarks.patterns.cases import Case, lines
from benchmarks.patterns.tools import Digest, Tool, tools_for

_SECONDS_A_TOOL = 0.3  # a case is run again until this much time has gone into it
_SECONDS_ONCE = 1.5  # only a longer run is not repeated at all
_MOST_RUNS = 9


def report(cases: list[Case]) -> None:
    ratios: dict[str, list[float]] = {}

    def rows() -> Iterator[list[object]]:
        for case in cases:
            starlode, *peers = tools_for(case)
            for tool in (starlode, *peers):
                tool.run(lines(case.dataset)[:500], Case(case.kind, case.dataset, 500))  # imports and kernels
            ours, expected = _best(starlode, case)
            times = {}
            for peer in peers:
                times[peer.name], digest = _best(peer, case)
                if digest != expected:
                    raise SystemExit(f"{case}: {peer.name} gives {digest}, and Starlode {expected}.")
            best = min(times, key=times.__getitem__)
            ratios.setdefault(case.kind, []).append(ratio := times[best] / ours)
            milliseconds = (f"{1000 * seconds:,.1f}" for seconds in (ours, times[best]))
            yield [case, f"{expected.patterns:,}", *milliseconds, best, f"{ratio:.1f}"]

    print_table(["case", "results", "Starlode, ms", "best peer, ms", "that peer", "ratio"], rows())
    print()
    summary = (
        [kind, len(own), f"{min(own):.1f}", f"{geometric_mean(own):.1f}"] for kind, own in ratios.items()
    )
    print_table(["kind", "cases", "least ratio", "geometric mean"], summary)


def _best(tool: Tool, case: Case) -> tuple[float, Digest]:
    """The garbage collector is off, which spares the peers, and freeing a result is not timed."""
    table, times = lines(case.dataset), list[float]()
    gc.disable()
    while len(times) < _MOST_RUNS and sum(times) < (_SECONDS_A_TOOL if len(times) > 1 else _SECONDS_ONCE):
        result = None
        start = time.perf_counter()
        result = tool.run(table, case)
        times.append(time.perf_counter() - start)
    digest = tool.digest(result, case)
    del result
    gc.enable()
    return min(times), digest
