"""Lists of small integers, stored end to end: baskets, itemsets and the occurrences of items."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.mining.intrinsics import LANES, copy_block, empty, lesser, zeros
from starlode.mining.kernels import Array, kernel, mapped


class Lists(NamedTuple):
    """List `i` is `values[starts[i]:starts[i + 1]]`."""

    starts: Array
    values: Array

    @property
    def length(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """For each value, the list that it is in."""
        return np.repeat(np.arange(self.length, dtype=np.int32), self.sizes)

    def at(self, index: int) -> Array:
        return self.values[self.starts[index] : self.starts[index + 1]]

    def take(self, indices: Array) -> "Lists":
        """The lists at `indices`, in that order."""
        return Lists(*_take(self.starts, self.values, indices.astype(np.uint32)))

    def keep(self, wanted: Array) -> "Lists":
        """The same lists, with only the values at which `wanted` is true."""
        return Lists(starts_of(wanted)[self.starts], self.values[wanted])

    def sums(self, amounts: Array) -> Array:
        """For each list, the sum of the whole numbers in `amounts` that stand where its values do."""
        return np.diff(starts_of(amounts)[self.starts])

    def named(self, names: pa.Array) -> pa.Array:
        """An Arrow column of lists, in which each value stands for that element of `names`."""
        elements = pa.DictionaryArray.from_arrays(self.values, names, safe=False)
        if len(self.values) > np.iinfo(np.int32).max:
            return pa.LargeListArray.from_arrays(self.starts, elements)
        return pa.ListArray.from_arrays(mapped(np.copyto, self.starts, np.int32), elements)


def starts_of(sizes: Array) -> Array:
    """Where lists of these `sizes` start when laid end to end, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def code_type(names: int) -> type[np.signedinteger]:
    """The integers in which a result refers to this many names."""
    return np.int16 if names <= np.iinfo(np.int16).max else np.int32


def concatenate(parts: list[Lists]) -> Lists:
    sizes = np.concatenate([part.sizes for part in parts])
    return Lists(starts_of(sizes), np.concatenate([part.values for part in parts]))


def side_by_side(left: Lists, right: Lists) -> Lists:
    """Each list of `left`, followed by the same one of `right`."""
    order = np.arange(2 * left.length).reshape(2, -1).T.ravel()
    starts, values = concatenate([left, right]).take(order)
    return Lists(starts[::2].copy(), values)


def distinct(lists: Lists) -> tuple[Lists, Array]:
    """Each different list once, and where among those each of `lists` is."""
    buffers = [None, pa.py_buffer(lists.starts * lists.values.itemsize), pa.py_buffer(lists.values)]
    places = np.asarray(
        pa.Array.from_buffers(pa.large_binary(), lists.length, buffers).dictionary_encode().indices
    )
    examples = np.empty(places.max(initial=-1) + 1, np.int64)
    examples[places] = np.arange(lists.length)
    return lists.take(examples), places


def group(keys: Array, values: Array, length: int) -> Lists:
    """List `k` holds the values whose key is `k`, in their order. A negative key or value is left out."""
    return Lists(*_group(keys, values, length))


def transpose(lists: Lists, targets: Array, length: int) -> Lists:
    """List `t` holds, in order, the lists that have a value whose target is `t`; a negative one is none."""
    return Lists(*_transpose(lists.starts, lists.values, targets.astype(np.int32, copy=False), length))


@kernel
def _group(keys: Array, values: Array, length: int) -> tuple[Array, Array]:
    # Sizes are counted two places up, so that filling each list leaves its end one place up.
    starts = zeros(length + 2, np.int64)
    for index in range(len(keys)):
        if keys[index] >= 0 and values[index] >= 0:
            starts[keys[index] + 2] += 1
    for key in range(length):
        starts[key + 2] += starts[key + 1]
    grouped = empty(starts[-1], np.uint32)
    for index in range(len(keys)):
        key = keys[index]
        if key >= 0 and values[index] >= 0:
            grouped[starts[key + 1]] = values[index]
            starts[key + 1] += 1
    return starts[:-1], grouped


@kernel
def _transpose(starts: Array, values: Array, targets: Array, length: int) -> tuple[Array, Array]:
    ends = zeros(length + 2, np.int64)
    for value in values:
        if targets[value] >= 0:
            ends[targets[value] + 2] += 1
    for target in range(length):
        ends[target + 2] += ends[target + 1]
    owners = empty(ends[-1], np.uint32)
    for owner in range(len(starts) - 1):
        for index in range(starts[owner], starts[owner + 1]):
            target = targets[values[index]]
            if target >= 0:
                owners[ends[target + 1]] = owner
                ends[target + 1] += 1
    return ends[:-1], owners


@kernel
def _take(starts: Array, values: Array, indices: Array) -> tuple[Array, Array]:
    ends = zeros(len(indices) + 1, np.int64)
    for row in range(len(indices)):
        ends[row + 1] = ends[row] + starts[indices[row] + 1] - starts[indices[row]]
    taken = empty(ends[-1], values.dtype)
    for row in range(len(indices)):
        source = starts[indices[row]]
        into, size = ends[row], ends[row + 1] - ends[row]
        if size <= LANES <= lesser(len(values) - source, len(taken) - into):
            copy_block(values, source, taken, into)  # the next list overwrites what is too much
        else:
            for offset in range(size):
                taken[np.uint64(into + offset)] = values[np.uint64(source + offset)]
    return ends, taken
