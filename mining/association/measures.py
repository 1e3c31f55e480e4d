"""The measures of a rule, all of which follow from four counts."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.mining.intrinsics import empty, lesser
from starlode.mining.kernels import Array, allocate, kernel, step

_TABULATED = 1 << 17
_NEGLIGIBLE = 1e-10  # a term of the tail, against the sum of those before it


class Counts(NamedTuple):
    """For each rule, as floats: the baskets with both sides, with each side, and in all."""

    both: Array
    antecedent: Array
    consequent: Array
    total: Array


FORMULAS = ("support", "confidence", "lift", "leverage", "conviction", "kulczynski", "imbalance")


def compute(counts: Counts) -> dict[str, Array]:
    """The count, and each of `FORMULAS`."""
    values = allocate(len(FORMULAS) * len(counts.both), np.float64).reshape(len(FORMULAS), -1)
    _apply_formulas(*counts, values)
    return {"count": counts.both.astype(np.int64), **dict(zip(FORMULAS, values, strict=True))}


@kernel
def _apply_formulas(boths: Array, lefts: Array, rights: Array, totals: Array, values: Array) -> None:
    for row in range(len(boths)):
        both, left, right, total = boths[row], lefts[row], rights[row], totals[row]
        values[0, row] = both / total
        values[1, row] = both / left
        values[2, row] = both * total / (left * right)
        values[3, row] = (both * total - left * right) / (total * total)
        values[4, row] = left * (total - right) / (total * (left - both))
        values[5, row] = (both / left + both / right) / 2
        values[6, row] = abs(left - right) / (left + right - both)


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
    return _fisher(*counts, log_tests, _log_factorials())


@cache
def _log_factorials() -> Array:
    return np.fromiter(map(math.lgamma, range(1, _TABULATED + 1)), np.float64)


@step
def _log_factorial(table: Array, number: float) -> float:
    return table[np.uint64(number)] if number < len(table) else math.lgamma(number + 1)


@kernel
def _fisher(
    boths: Array, lefts: Array, rights: Array, totals: Array, log_tests: Array, table: Array
) -> Array:
    """The upper tail of the hypergeometric distribution: its first term, and each from the one before."""
    values = empty(len(boths), np.float64)
    for row in range(len(boths)):
        values[row] = 1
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
        values[row] = lesser(1.0, math.exp(first) * tail)
    return values
