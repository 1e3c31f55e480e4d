"""Aggregate functions over exact numbers, none of them empty."""

import math
import statistics
from fractions import Fraction


def _percentile(values, fraction):
    ordered = sorted(values)
    index, part = divmod((len(ordered) - 1) * fraction, 1)
    return ordered[index] + (part and part * (ordered[index + 1] - ordered[index]))


def _weighted_avg(pairs):
    return ratio(sum(value * weight for value, weight in pairs), sum(weight for _, weight in pairs))


COUNTS = {"count": len, "distinct": lambda values: len(set(values))}
OTHERS = {
    "sum": sum,
    "min": min,
    "max": max,
    "avg": lambda values: ratio(sum(values), len(values)),
    "weighted_avg": _weighted_avg,
    "median": lambda values: _percentile(values, Fraction(1, 2)),
    "percentile": lambda values: _percentile(values, Fraction(3, 4)),
    "mode": lambda values: min(statistics.multimode(values)),
    "stddev": lambda values: math.sqrt(statistics.variance(map(Fraction, values))) if values[1:] else None,
    "var_pop": lambda values: statistics.pvariance(map(Fraction, values)),
}


def aggregate(function, values):
    known = [value for value in values if value is not None]
    if function in COUNTS:
        return COUNTS[function](known)
    return OTHERS[function](known) if known else None


def ratio(part, whole):
    return None if part is None or not whole else Fraction(part) / Fraction(whole)
