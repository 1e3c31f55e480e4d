"""The measures of a rule, all of which follow from four counts."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.mining.kernels import Array, kernel, step

_TABULATED = 1 << 17
_NEGLIGIBLE = 1e-10  # a term of the tail, against the sum of those before it


class Counts(NamedTuple):
    """For each rule, as floats: the baskets with both sides, with each side, and in all."""

    both: Array
    antecedent: Array
    consequent: Array
    total: Array | float


FORMULAS: dict[str, Callable[[Counts], Array]] = {
    "count": lambda n: n.both.astype(np.int64),
    "support": lambda n: n.both / n.total,
    "confidence": lambda n: n.both / n.antecedent,
    "lift": lambda n: n.both * n.total / (n.antecedent * n.consequent),
    "leverage": lambda n: (n.both * n.total - n.antecedent * n.consequent) / n.total**2,
    "conviction": lambda n: n.antecedent * (n.total - n.consequent) / (n.total * (n.antecedent - n.both)),
    "kulczynski": lambda n: (n.both / n.antecedent + n.both / n.consequent) / 2,
    "imbalance": lambda n: np.abs(n.antecedent - n.consequent) / (n.antecedent + n.consequent - n.both),
}


def compute(name: str, counts: Counts) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return FORMULAS[name](counts)


def column(values: Array) -> pa.Array:
    """A measure as Arrow, empty where it was divided by zero."""
    finite = np.isfinite(values)
    validity = None if finite.all() else pa.py_buffer(np.packbits(finite, bitorder="little"))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(values)]
    )


def log_possible_rules(items: int, longest: int, max_consequent: int) -> Array:
    """For each size of rule, the logarithm of what its p-value is multiplied by.

    Thresholds pick the rules that look best, so correcting for those found would let chance through.
    Following Webb (2008), the correction is for all that could have been: the rules of that size over
    these items. Rules of two items share half of the error rate, those of three a quarter, and so on.
    """
    logs = np.zeros(longest + 1)
    for size in range(2, min(longest, items) + 1):
        splits = sum(math.comb(size, taken) for taken in range(1, min(max_consequent, size - 1) + 1))
        logs[size] = math.log(math.comb(items, size) * splits * 2 ** (size - 1))
    return logs


def fisher(counts: Counts, log_tests: Array) -> Array:
    """Fisher's exact test that the sides attract, times a number of tests that is 2 or more; at most 1."""
    total = np.full(len(counts.both), counts.total, np.float64)
    return _fisher(counts.both, counts.antecedent, counts.consequent, total, log_tests, _log_factorials())


@cache
def _log_factorials() -> Array:
    return _tabulate(_TABULATED)


@kernel
def _tabulate(length: int) -> Array:
    table = np.empty(length)
    for number in range(length):
        table[number] = math.lgamma(number + 1.0)
    return table


@step
def _log_factorial(table: Array, number: float) -> float:
    return table[np.uint64(number)] if number < len(table) else math.lgamma(number + 1)


@kernel
def _fisher(
    boths: Array, lefts: Array, rights: Array, totals: Array, log_tests: Array, table: Array
) -> Array:
    """The upper tail of the hypergeometric distribution: its first term, and each from the one before."""
    values = np.ones(len(boths))
    for row in range(len(boths)):
        both, left, right, total = boths[row], lefts[row], rights[row], totals[row]
        if both * total <= left * right:
            continue  # at least half of the distribution lies in the tail
        only_left, only_right, neither = left - both, right - both, total - left - right + both
        first = log_tests[row] - _log_factorial(table, total)
        for margin in (left, total - left, right, total - right):
            first += _log_factorial(table, margin)
        for cell in (both, only_left, only_right, neither):
            first -= _log_factorial(table, cell)
        if first >= 0:
            continue
        term = tail = 1.0
        while term > _NEGLIGIBLE * tail and only_left and only_right:
            both, neither = both + 1, neither + 1
            term *= only_left * only_right / (both * neither)
            only_left, only_right = only_left - 1, only_right - 1
            tail += term
        values[row] = min(1.0, math.exp(first) * tail)
    return values
