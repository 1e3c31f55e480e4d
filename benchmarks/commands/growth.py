"""How a job's cost grows when its input grows tenfold."""

from benchmarks.measure import Run, verdict

GROWTH = ("growth in time", "in memory", "target")

_MOST = 12  # a sort of ten times the rows takes about this much longer


def growth(small: Run, large: Run) -> list[str]:
    time, memory = large.seconds / small.seconds, large.peak_mb / small.peak_mb
    return [f"{time:.1f}", f"{memory:.1f}", verdict(max(time, memory) <= _MOST)]
