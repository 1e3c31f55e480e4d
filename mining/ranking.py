"""Putting millions of rows in order of a number, quickly and the same way on every machine."""

import numpy as np

from starlode.mining.kernels import Array, allocate

_FEW = 1000


def largest_first(values: Array) -> Array:
    """The order that ranks `values`, with NaN last and ties as they stand.

    numpy sorts integers several times faster than it finds a stable order. So the leading bits of each
    value and its place are packed into one integer, and only if two values differ in the bits left
    out is the order, by then nearly right, sorted again.
    """
    keys = np.subtract(0.0, values, out=allocate(len(values), np.float64))
    keys[np.isnan(keys)] = np.inf
    if len(keys) < _FEW:
        return np.argsort(keys, kind="stable")
    places = (1 << len(keys).bit_length()) - 1
    packed = np.right_shift(keys.view(np.int64), 63, out=allocate(len(keys), np.int64))
    packed &= np.iinfo(np.int64).max
    packed ^= keys.view(np.int64)  # now ordered as the floats are, negative ones too
    packed &= ~places
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= places
    keys = keys.take(packed)
    return packed if (keys[:-1] <= keys[1:]).all() else packed.take(np.argsort(keys, kind="stable"))
