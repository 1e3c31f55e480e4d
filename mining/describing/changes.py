"""A measure's change, split among the members of a level so that the parts add up to it."""

from dataclasses import dataclass

import numpy as np

from starlode.cube.bound import Leaf, Measure, Operation, Value, is_additive, leaves
from starlode.mining.observing.values import Array
from starlode.warehouse.errors import UsageError

_QUOTIENT = ("", " / nullif(", ", 0)")
_PRODUCT = ("", " * ", "")


def parts_of(measure: Measure) -> list[Measure]:
    """A sum by itself, or a ratio's numerator and denominator."""
    values = _parts(measure.value)
    if not values:
        raise UsageError(
            f"{measure.name} is neither a sum nor a ratio of sums, so its change has no parts that add up.",
            hint="Explain the sums or counts that it is made of, or an average in place of a median.",
        )
    return [Measure(f"part {place}", value, measure.format) for place, value in enumerate(values)]


def _parts(value: Value) -> list[Value]:
    if is_additive(value):
        return [value]
    if isinstance(value, Leaf) and value.function == "avg":
        return [
            Leaf(value.fact, name, value.column, value.kind, None, value.filters, value.frame)
            for name in ("sum", "count")
        ]
    if isinstance(value, Operation) and value.text == _QUOTIENT and all(map(is_additive, value.operands)):
        return list(value.operands)
    if isinstance(value, Operation) and value.text == _PRODUCT:  # a ratio in per cent, say
        for factor, other in (value.operands, value.operands[::-1]):
            if not any(leaves(factor)) and len(inner := _parts(other)) == 2:
                return [Operation(_PRODUCT, (factor, inner[0]), additive=True), inner[1]]
    return []


@dataclass(frozen=True)
class Change:
    """For each member of a level."""

    before: Array
    after: Array
    contribution: Array
    unexpected: Array  # the part of that which it would not have, had it moved in step with the whole
    weight: Array  # its share of the measure, or of a ratio's denominator
    mix: Array | None = None


def change_of(before: Array, after: Array) -> Change:
    """The arrays have a row for each of the measure's parts, and a column for each member."""
    with np.errstate(all="ignore"):
        return _of_sum(before[0], after[0]) if len(before) == 1 else _of_ratio(before, after)


def _of_sum(before: Array, after: Array) -> Change:
    size = abs(before) if before.any() else abs(after)
    expected = (after.sum() - before.sum()) * np.nan_to_num(size / size.sum())
    both = abs(before) + abs(after)
    return Change(before, after, after - before, after - before - expected, np.nan_to_num(both / both.sum()))


def _of_ratio(before: Array, after: Array) -> Change:
    """The ratio is the members' rates, weighted by their shares of the denominator.

    Mix is the change of a share times how far the member's rate is from the whole's; rate is the change
    of its rate times its share. Both are taken midway between the sides, which leaves no cross term.
    A member that comes or goes is all mix.
    """
    shares = [side[1] / side[1].sum() for side in (before, after)]
    rates = [np.where(side[1] != 0, side[0] / side[1], np.nan) for side in (before, after)]
    wholes = [side[0].sum() / side[1].sum() for side in (before, after)]
    moved, middle, weight = shares[1] - shares[0], sum(wholes) / 2, (shares[0] + shares[1]) / 2
    contribution = after[0] / after[1].sum() - before[0] / before[1].sum() - moved * middle
    rate = np.where(
        np.isnan(rates[0]), rates[1], np.where(np.isnan(rates[1]), rates[0], (rates[0] + rates[1]) / 2)
    )
    mix = np.nan_to_num(moved * (rate - middle))
    return Change(
        rates[0], rates[1], contribution, contribution - weight * (wholes[1] - wholes[0]), abs(weight), mix
    )
