"""The cover of an itemset: the rows of a projection that hold it.

A cover is a bitmap without its empty words, so work on it shrinks as the itemset grows. Covers lie
on one stack, and a node of the search owns the stretch from its `cover_start` to its `cover_end`.
"""

from typing import Any

import numpy as np

from starlode.mining.frequent.projection import Projection
from starlode.mining.intrinsics import lowest_bit, popcount
from starlode.mining.kernels import Array, step

WORD = np.dtype([("place", np.uint64), ("bits", np.int64)])


@step
def narrow(covers: Array, parent: Any, node: Any, bitmaps: Array, item: int) -> None:
    """Give `node` the rows of `parent` that hold `item`. They may be one node."""
    end = np.uint64(node.cover_start)
    for index in range(parent.cover_start, parent.cover_end):
        word = covers[np.uint64(index)]
        bits = word.bits & bitmaps[item, word.place]
        covers[end].place = word.place
        covers[end].bits = bits
        end += np.uint64(bits != 0)
    node.cover_end = end


@step
def count_with(covers: Array, node: Any, bitmaps: Array, item: int) -> int:
    """How many rows of `node` hold `item`."""
    count = 0
    for index in range(node.cover_start, node.cover_end):
        word = covers[np.uint64(index)]
        count += popcount(word.bits & bitmaps[item, word.place])
    return count


@step
def all_hold(covers: Array, node: Any, bitmaps: Array, item: int) -> bool:
    """Whether every row of `node` holds `item`."""
    for index in range(node.cover_start, node.cover_end):
        word = covers[np.uint64(index)]
        if word.bits & ~bitmaps[item, word.place]:
            return False
    return True


@step
def tally(covers: Array, node: Any, projection: Projection) -> None:
    """Add each row of `node` to the tallies of its items."""
    for index in range(node.cover_start, node.cover_end):
        bits = covers[index].bits
        while bits:
            row = np.uint64(64 * np.int64(covers[index].place) + lowest_bit(bits))
            bits &= bits - 1
            for line in range(projection.starts[row], projection.starts[row + np.uint64(1)]):
                projection.tallies[projection.items[np.uint64(line)]] += 1
