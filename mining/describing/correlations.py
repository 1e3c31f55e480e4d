"""How strongly each pair of attributes goes together."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from starlode.mining.analysis import number, tabulate_rows
from starlode.mining.describing.counting import grouped
from starlode.mining.observing.attributes import Attribute, Observations
from starlode.mining.observing.values import Array, floats, members_of
from starlode.warehouse.connection import reading
from starlode.warehouse.progress import progress
from starlode.warehouse.results.result import Field, Result

Pair = tuple[str, str, str, float]


def correlations(rows: Observations, attributes: Sequence[Attribute], notes: Sequence[str]) -> Result:
    """Each pair over the rows that have both, the strongest first. Levels of one hierarchy are not paired."""
    numbers = [attribute for attribute in attributes if attribute.is_number]
    levels = [attribute for attribute in attributes if not attribute.is_number]
    pairs = [(a, b) for a, b in combinations(levels, 2) if a.name not in b.above and b.name not in a.above]
    with reading(), progress("Correlating", len(levels) + len(pairs)) as task:
        found = _pearson(rows, numbers)
        for level in levels:
            found += _eta(rows, level, numbers)
            task.advance()
        for first, second in pairs:
            found.append((first.name, second.name, "cramers_v", _cramers_v(rows, first, second)))
            task.advance()
    found = sorted(
        (pair for pair in found if math.isfinite(pair[3])), key=lambda pair: -round(abs(pair[3]), 9)
    )
    return tabulate_rows(
        [Field("attribute"), Field("other"), Field("method"), number("value", "0.000")], found, notes
    )


def _pearson(rows: Observations, numbers: Sequence[Attribute]) -> list[Pair]:
    pairs = list(combinations(numbers, 2))
    if not pairs:
        return []
    [values] = rows.select(
        numbers, ", ".join(f"corr({a.as_number}, {b.as_number})" for a, b in pairs)
    ).fetchall()
    return [(a.name, b.name, "pearson", r) for (a, b), r in zip(pairs, values, strict=True) if r is not None]


def _eta(rows: Observations, level: Attribute, numbers: Sequence[Attribute]) -> list[Pair]:
    """The correlation ratio: the root of the share of a number's variance that lies between members."""
    if not numbers:
        return []
    sums = ", ".join(f"{f}({each.as_number})" for each in numbers for f in ("count", "avg", "var_pop"))
    table = grouped(rows, [level], sums, numbers)
    members = members_of(table, level)
    columns = [floats(column) for column in table.columns[len(level.columns) :]]
    found: list[Pair] = []
    for place, each in enumerate(numbers):
        is_known = (members.codes < len(members)) & (columns[3 * place] > 0)
        counts, means, variances = (column[is_known] for column in columns[3 * place : 3 * place + 3])
        if len(counts) > 1:
            between = counts @ (means - np.average(means, weights=counts)) ** 2
            whole = between + counts @ variances
            found.append((level.name, each.name, "eta", math.sqrt(between / whole) if whole else math.nan))
    return found


def _cramers_v(rows: Observations, first: Attribute, second: Attribute) -> float:
    table = grouped(rows, [first, second], "count(*)")
    down, across = members_of(table, first), members_of(table, second)
    is_known = (down.codes < len(down)) & (across.codes < len(across))
    cells, cell = np.unique((down.codes * len(across) + across.codes)[is_known], return_inverse=True)
    if not len(cells):
        return math.nan
    counts = np.bincount(cell, floats(table.column(table.num_columns - 1))[is_known])
    places: list[Array] = list(np.divmod(cells, len(across)))
    margins = [np.bincount(place, counts) for place in places]
    freedom = min(np.count_nonzero(margin) for margin in margins) - 1
    phi_squared = (counts**2 / (margins[0][places[0]] * margins[1][places[1]])).sum() - 1
    return math.sqrt(max(phi_squared, 0) / freedom) if freedom else math.nan
