"""What `--having` proves about the cells below one, so that the search may skip them.

A cell's sum or average says nothing about those of its parts. So a condition is never tested during
the search itself. It is weakened to a bound that can only fall as rows are taken away:

    condition                    no part of a cell can meet it unless
    count, distinct count >= t   the cell does
    sum >= t > 0                 the cell's positive values add up to t
    min, max or avg >= t         one of the cell's rows does

The last two hold for <= as well, with every sign reversed. Bounds are computed in doubles and lean
to keeping a cell; the exact condition is applied to those that are found.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.cube.bound import Leaf, Value
from starlode.cube.rendering.values import formula_sql
from starlode.mining.cubing.lanes import as_doubles
from starlode.mining.cubing.question import Term
from starlode.mining.cubing.search import Lane
from starlode.mining.cubing.states import States
from starlode.warehouse.errors import UsageError

_SLACK = 1e-6  # more than single precision loses
_WHOLE = 1 << 30  # a sum's threshold, in the whole numbers that a lane adds
_MOST = 2.0**62


class Bound(NamedTuple):
    """`sign * leaf >= least`, or more than `least` if `strict`."""

    leaf: Leaf
    sign: int
    least: float
    strict: bool

    @property
    def least_count(self) -> int:
        """The least count that meets it."""
        least = min(max(self.least, 0), _MOST) if self.sign > 0 else -1
        return math.floor(least) + 1 if self.strict and least == self.least else math.floor(least)


def bounds_in(test: Value) -> Iterator[Bound]:
    """The comparisons of an aggregate with a number that must all hold for `test` to."""
    from sqlglot import exp

    from starlode.warehouse.expressions import parse_expression

    terms: dict[Term, str] = {}
    try:
        root = parse_expression(formula_sql(test, lambda term: terms.setdefault(term, f"term_{len(terms)}")))
    except UsageError:  # too long or deep once it is spelt out, which only costs the pruning
        return
    leaves = {name: term for term, name in terms.items() if isinstance(term, Leaf)}
    pending, comparisons = [root], []  # each says that its first is at least its second
    while pending:
        match node := pending.pop().unnest():
            case exp.And():
                pending += [node.left, node.right]
            case exp.GT() | exp.GTE():
                comparisons.append((node.left, node.right, isinstance(node, exp.GT)))
            case exp.LT() | exp.LTE():
                comparisons.append((node.right, node.left, isinstance(node, exp.LT)))
            case exp.EQ():
                comparisons += [(node.left, node.right, False), (node.right, node.left, False)]
            case exp.Between() if not node.args.get("symmetric"):
                comparisons += [(node.this, node.args["low"], False), (node.args["high"], node.this, False)]
    for high, low, strict in comparisons:
        for sign, column, number in ((1, high.unnest(), low.unnest()), (-1, low.unnest(), high.unnest())):
            if isinstance(column, exp.Column) and column.name in leaves and number.is_number:
                yield Bound(leaves[column.name], sign, sign * float(number.to_py()), strict)


def bounding_lane(bound: Bound, states: States, rows: pa.Table) -> Lane | None:
    """A lane that falls short of its `least` only where no part of a cell can meet `bound`."""
    parts = [as_doubles(rows[state.name]) for state in states.of[bound.leaf]]
    first = parts[0]
    if first is None or not math.isfinite(bound.least):
        return None
    is_known = rows[states.of[bound.leaf][0].name].is_valid().to_numpy()
    with np.errstate(all="ignore"):
        values = bound.sign * (first / parts[1] if bound.leaf.function == "avg" else first)
        # To DuckDB, NaN is greater than every number.
        if bound.leaf.function in ("min", "max", "avg"):
            may_meet = ~(values < bound.least - _SLACK * abs(bound.least))
            return Lane("sum", (may_meet & is_known).astype(np.int64), 1)
        if bound.least <= 0:
            return None
        shares = np.nan_to_num(np.clip(values / bound.least, 0, 1), nan=1) * is_known
    return Lane("sum", np.ceil(shares * _WHOLE).astype(np.int64), int(_WHOLE * (1 - _SLACK)))
