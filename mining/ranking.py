"""Putting millions of rows in order of a number, quickly and the same way on every machine."""

import numpy as np

from starlode.mining.kernels import Array

_FEW = 1000


def largest_first(values: Array) -> Array:
    """The order that ranks `values`, with NaN last and ties as they stand.

    numpy sorts integers several times faster than it finds a stable order. So the leading bits of each
    value and its place are packed into one integer, and only if two values differ in the bits left
    out is the order, by then nearly right, sorted again.
    """
    keys = 0.0 - values.astype(np.float64)
    keys[np.isnan(keys)] = np.inf
    if len(keys) < _FEW:
        return np.argsort(keys, kind="stable")
    places = (1 << len(keys).bit_length()) - 1
    packed = keys.view(np.int64) >> 63
    packed &= np.iinfo(np.int64).max
    packed ^= keys.view(np.int64)  # now ordered as the floats are, negative ones too
    packed &= ~places
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= places
    keys = keys.take(packed)
    return packed if (keys[:-1] <= keys[1:]).all() else packed.take(np.argsort(keys, kind="stable"))
