"""Steps that cut a column's range into bins: smoothing, and discretisation into bands.

A bin holds its lower edge. The first and last are open, so that every later value has one.
"""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from starlode.etl.cleaning.column import Column, plain
from starlode.etl.cleaning.pipeline import Change
from starlode.warehouse.quoting import literal


def smooth(column: Column) -> Change | None:
    if not (rule := column.rules.smooth):
        return None
    column.need_numbers("smooth")

    def estimate() -> list[tuple[object, ...]]:
        """Each bin that holds values: its lower edge, and the two values between which it chooses."""
        starts = _starts(column, rule.bins, rule.method)
        if not starts:
            return []
        statistic = {"mean": "avg(x)", "median": "median(x::DOUBLE)"}.get(rule.by)
        ends = f"{statistic}, {statistic}" if statistic else "min(x), max(x)"
        position = _choose(column, "x", starts[1:], [str(n) for n in range(len(starts))])
        found = column.rows.fetch(f"SELECT {position}, {ends} FROM {column.numbers} GROUP BY 1 ORDER BY 1")
        exact = column.rounded if statistic else plain
        return [(starts[n], exact(low), exact(high)) for n, low, high in found]

    fitted = [[plain(text or 0) for text in row] for row in column.fit("smooth", estimate)]
    if not fitted:
        return None
    values = [
        column.constant(low)
        if low == high
        else f"CASE WHEN {column.sql} <= {column.constant((low + high) / 2)} "
        f"THEN {column.constant(low)} ELSE {column.constant(high)} END"
        for _, low, high in fitted
    ]
    return Change(_choose(column, column.sql, [start for start, *_ in fitted[1:]], values))


def bands(column: Column) -> Change | None:
    """Each name starts with the band's number, so that any tool that sorts text shows them in order."""
    if not (rule := column.rules.bands):
        return None
    column.need_numbers("bands")
    edges = [plain(edge) for edge in rule.edges]
    if bins := rule.bins:
        fitted = column.fit("bands", lambda: [[start] for start in _starts(column, bins, rule.method)])
        starts = [plain(start or 0) for (start,) in fitted]
        # Many equal values can leave a band with no room. It keeps its place only if it has a label.
        edges = starts[1:] if rule.labels else sorted(set(starts))[1:]
    names = rule.labels[: len(edges) + 1] or _ranges(edges)
    width = len(str(len(names)))
    numbered = [literal(f"{n:0{width}}: {name}") for n, name in enumerate(names, 1)]
    return Change(_choose(column, column.sql, edges, numbered), f"{column.sql} IS NOT NULL")


def _ranges(edges: Sequence[Decimal]) -> list[str]:
    if not edges:
        return ["all"]
    middle = [f"{low:f} to under {high:f}" for low, high in pairwise(edges)]
    return [f"under {edges[0]:f}", *middle, f"{edges[-1]:f} and over"]


def _choose(column: Column, value: str, edges: Sequence[Decimal], results: Sequence[str]) -> str:
    """The SQL that gives each bin's result."""
    cases = "".join(
        f" WHEN {value} < {column.constant(edge)} THEN {result}"
        for edge, result in zip(edges, results, strict=False)
    )
    return f"CASE WHEN {value} IS NULL OR isnan({value}) THEN NULL{cases} ELSE {results[-1]} END"


def _starts(column: Column, bins: int, method: str) -> list[Decimal]:
    """The lower edge of each bin, which may repeat; none if the column has no values."""
    rows, numbers = column.rows, column.numbers
    [(count, least, greatest)] = rows.fetch(f"SELECT count(*), min(x), max(x) FROM {numbers}")
    if not count:
        return []
    low, high = plain(least), plain(greatest)
    if method == "equal_width":
        return [low, *(max(low, column.rounded(low + (high - low) * n / bins)) for n in range(1, bins))]
    # Half a rank past each bin's first row, so that no rounding can pick its neighbour.
    shares = [(n * count // bins + 0.5) / count for n in range(1, bins)]
    next_least = f"min(x) FILTER (x > {column.constant(low)})"
    [(quantiles, second)] = rows.fetch(
        f"SELECT quantile_disc(x, {literal(shares)}), {next_least} FROM {numbers}"
    )
    # Where the least value fills more than a bin, it keeps the first to itself.
    return [low, *(plain(value if second is None else max(value, second)) for value in quantiles)]
