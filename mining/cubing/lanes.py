"""Aggregate states as the kernel's 64-bit lanes, and back, without losing a digit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from starlode.mining.cubing.members import ranks
from starlode.mining.cubing.search import Lane
from starlode.mining.inputs.lines import is_numeric
from starlode.mining.kernels import Array
from starlode.warehouse.errors import DataError

_DIGITS = 38
_LIMB = 32  # bits: fewer than 2**31 of them cannot overflow a lane
_LIMB_MASK = (1 << _LIMB) - 1


@dataclass(frozen=True)
class Carried:
    """A state on its way through the kernel. `restore` takes the cells' totals of `lanes`."""

    lanes: list[Lane]
    restore: Callable[[Sequence[Array]], pa.Array]


def carry(merge: str, values: pa.ChunkedArray) -> Carried:
    """Lanes that merge `values` as SQL's sum, min, max or count_distinct does."""
    if merge == "sum":
        numbers = _as_numbers(values).combine_chunks()
        return _with_empties(numbers, _float_sum if pa.types.is_floating(numbers.type) else _exact_sum)
    # Values of any type go as their ranks, from 1 up, with 0 for an empty one.
    places, distinct = ranks(values)
    if merge == "min":
        codes, distinct = len(distinct) - places.astype(np.int64), distinct[::-1]
    else:
        codes = (places.astype(np.int64) + 1) % (len(distinct) + 1)
    if merge == "count_distinct":
        return Carried([Lane("distinct", codes)], lambda totals: pa.array(totals[0]))
    return Carried(
        [Lane("max", codes)], lambda totals: distinct.take(pa.array(totals[0] - 1, mask=totals[0] == 0))
    )


def as_doubles(values: pa.ChunkedArray) -> Array | None:
    """With NaN for an empty one; None if they are not numbers."""
    values = _as_numbers(values)
    return np.asarray(values.cast(pa.float64(), safe=False)) if is_numeric(values.type) else None


def _as_numbers(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The numbers that SQL would take `values` for."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    return values.cast(pa.int64()) if values.type in (pa.bool_(), pa.null()) else values


def _with_empties(values: pa.Array, add: Callable[[pa.Array], Carried]) -> Carried:
    """A sum of nothing but empty values is empty."""
    if not values.null_count:
        return add(values)
    known = values.is_valid().to_numpy(zero_copy_only=False).astype(np.int64)
    sums = add(pc.fill_null(values, 0))
    return Carried(
        [Lane("sum", known), *sums.lanes],
        lambda totals: pc.if_else(totals[0] > 0, sums.restore(totals[1:]), None),
    )


def _float_sum(values: pa.Array) -> Carried:
    return Carried(
        [Lane("float_sum", values.cast(pa.float64()).to_numpy())], lambda totals: pa.array(totals[0])
    )


def _exact_sum(values: pa.Array) -> Carried:
    """In one lane where no sum can overflow it, and else in four limbs."""
    kind = pa.decimal128(_DIGITS, values.type.scale if pa.types.is_decimal(values.type) else 0)
    if pa.types.is_signed_integer(values.type):
        low = values.cast(pa.int64()).to_numpy()
        high = low >> 63
    else:
        wide = values.cast(kind)
        low, high = (
            np.frombuffer(wide.buffers()[1], np.int64, 2 * len(wide), 16 * wide.offset).reshape(-1, 2).T
        )
    if np.array_equal(high, low >> 63) and np.abs(low, dtype=np.float64).sum() < 2.0**62:
        return Carried([Lane("sum", low)], lambda totals: _decimals(totals[0], totals[0] >> 63, kind))
    limbs = [low & _LIMB_MASK, (low >> _LIMB) & _LIMB_MASK, high & _LIMB_MASK, high >> _LIMB]
    return Carried([Lane("sum", limb) for limb in limbs], lambda totals: _from_limbs(totals, kind))


def _from_limbs(totals: Sequence[Array], kind: pa.DataType) -> pa.Array:
    limbs = list(totals)
    for place in range(len(limbs) - 1):
        limbs[place + 1] = limbs[place + 1] + (limbs[place] >> _LIMB)
        limbs[place] = limbs[place] & _LIMB_MASK
    if np.abs(limbs[3]).max(initial=0) >= 10**_DIGITS >> 3 * _LIMB:
        raise DataError(f"A sum has more than {_DIGITS} digits.", hint="Cast its values to DOUBLE.")
    return _decimals(limbs[0] | limbs[1] << _LIMB, limbs[2] | limbs[3] << _LIMB, kind)


def _decimals(low: Array, high: Array, kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(kind, len(low), [None, pa.py_buffer(np.stack([low, high], axis=1))])
