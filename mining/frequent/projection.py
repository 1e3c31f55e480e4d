"""The baskets that hold one item, copied into a form small enough to stay in the processor's cache.

Baskets are short and of any length, so a loop over each would mostly wait on mispredicted branches. They
are copied end to end once, and every later pass is one flat loop.
"""

from typing import NamedTuple

import numpy as np

from starlode.mining.frequent.ranks import Ranked
from starlode.mining.intrinsics import (
    LANES,
    copy_block,
    empty,
    greater,
    lesser,
    lowest_bit,
    prefetch,
    signed,
    zeros,
)
from starlode.mining.kernels import Array, stage, step

_ROWS_AHEAD = 8  # that are on their way from memory


class Projection(NamedTuple):
    """One first item's baskets (the rows), cut down to the items that are frequent among them.

    Items are numbered afresh, still by rank. The same data is held twice, since rows are quicker to count
    where it is sparse and bitmaps where it is dense. Baskets that are dense throughout are not projected:
    every first item then shares the bitmaps of them all, and there are no rows.
    """

    starts: Array  # of each row in `items`
    items: Array  # without the first item
    bitmaps: Array  # [item, word]: bit b is set if row 64 * word + b holds the item
    codes: Array  # what the result calls each item
    first: int
    tallies: Array  # room to count each item; at first, its count in all the rows


class Scratch(NamedTuple):
    """For each rank and the one after the last; all zero between projections."""

    counts: Array
    numbers: Array  # one more than the item's number in the projection
    frequent: Array  # a bit each
    marked: Array  # a bit for each word of those, so that finding a few among a million is quick


@stage
def project(ranked: Ranked, first: int, min_count: int, scratch: Scratch) -> Projection:
    """Project on the item of rank `first`.

    An item that outranks it is in at least as many baskets, so the bitmaps of all such items take at most
    one bit for each line of the input. The rest get a bitmap while that at most doubles the memory taken.
    """
    if len(ranked.bitmaps):
        no_rows = zeros(1, np.int64)
        return Projection(no_rows, ranked.items, ranked.bitmaps, ranked.codes, first, empty(0, np.uint32))
    rows = length = 0
    for block in range(len(ranked.bounds)):
        for index in range(ranked.bounds[block, first], ranked.bounds[block, first + 1]):
            rows, length = rows + 1, length + ranked.occurrences[np.uint64(index)].length + 1
    items = empty(length + LANES, np.uint32)
    _gather(ranked, first, items)
    found = _count(items, length, first, len(ranked.codes), min_count, scratch)

    ranks, codes, tallies = empty(found, np.uint32), empty(found, np.int32), empty(found, np.uint32)
    lines = _renumber(ranked, scratch, ranks, codes, tallies)
    outranking = signed(scratch.numbers[first]) - 1
    scratch.numbers[first] = 0
    owners = empty(lines + 1, np.uint32)
    _filter(items, length, len(ranked.codes), scratch, owners)
    for rank in ranks:
        scratch.numbers[rank] = 0

    words = (rows + 63) // 64
    starts = zeros(rows + 1, np.int64)
    bitmaps = zeros((lesser(found, outranking + 1 + lines // (2 * words)), words), np.int64)
    for line in range(lines):
        row = owners[line]
        starts[np.uint64(row + 1)] = line + 1
        if items[line] < len(bitmaps):
            bitmaps[items[line], np.uint64(row >> 6)] |= 1 << (row & 63)
    end = 0
    for row in range(rows + 1):
        starts[row] = end = greater(end, starts[row])  # an empty row ends where the one before it does
    for word in range(words):
        bitmaps[outranking, word] = -1 if word < rows // 64 else (1 << (rows & 63)) - 1
    return Projection(starts, items[:lines], bitmaps, codes, outranking, tallies)


@step
def _gather(ranked: Ranked, first: int, items: Array) -> None:
    """Copy each occurrence to `items`, followed by the rank after the last."""
    filled = 0
    for block in range(len(ranked.bounds)):
        end = ranked.bounds[block, first + 1]
        for index in range(ranked.bounds[block, first], end):
            prefetch(
                ranked.items,
                np.uint64(ranked.occurrences[np.uint64(lesser(index + _ROWS_AHEAD, end - 1))].start),
            )
            occurrence = ranked.occurrences[np.uint64(index)]
            start, length, copied = signed(occurrence.start), signed(occurrence.length), 0
            while True:
                copy_block(ranked.items, start + copied, items, filled + copied)
                copied += LANES
                if copied >= length:
                    break
            items[np.uint64(filled + length)] = len(ranked.codes)
            filled += length + 1


@step
def _count(items: Array, length: int, first: int, row_end: int, min_count: int, scratch: Scratch) -> int:
    """Count the ranks, mark those that are frequent, and tell how many are."""
    counts = scratch.counts
    counts[first] = counts[row_end] = min_count  # so that neither ever reaches it
    _mark(scratch, first)
    found = 1
    for index in range(length):
        rank = items[index]
        counts[rank] += 1
        if counts[rank] == min_count:
            _mark(scratch, signed(rank))
            found += 1
    counts[first] = 0
    return found


@step
def _mark(scratch: Scratch, rank: int) -> None:
    scratch.frequent[rank >> 6] |= 1 << (rank & 63)
    scratch.marked[rank >> 12] |= 1 << (rank >> 6 & 63)


@step
def _renumber(ranked: Ranked, scratch: Scratch, ranks: Array, codes: Array, tallies: Array) -> int:
    """Number the frequent ranks in order, and tell how many lines they have."""
    stretch = number = lines = 0
    while number < len(ranks):
        while not scratch.marked[stretch]:
            stretch += 1
        word = 64 * stretch + lowest_bit(scratch.marked[stretch])
        rank = 64 * word + lowest_bit(scratch.frequent[word])
        scratch.frequent[word] &= scratch.frequent[word] - 1
        scratch.marked[stretch] ^= signed(scratch.frequent[word] == 0) << (word & 63)
        ranks[number], codes[number], scratch.numbers[rank] = rank, ranked.codes[rank], number + 1
        tallies[number] = scratch.counts[rank]
        number, lines = number + 1, lines + scratch.counts[rank]
    return lines


@step
def _filter(items: Array, length: int, row_end: int, scratch: Scratch, owners: Array) -> None:
    """Replace the frequent ranks by their numbers and drop the others, in place, noting each one's row."""
    kept = row = 0
    for index in range(length):
        rank = items[index]
        number = scratch.numbers[rank]
        scratch.counts[rank] = 0
        items[np.uint64(kept)], owners[np.uint64(kept)] = number - 1, row
        kept += number > 0
        row += rank == row_end
