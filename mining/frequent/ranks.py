"""Baskets made ready for the search: only their frequent items, sorted, and each item's occurrences."""

from typing import NamedTuple

import numpy as np

from starlode.mining.intrinsics import LANES, lesser, signed, zeros
from starlode.mining.kernels import CORES, Array, allocate, kernel, on_all_cores, spans
from starlode.mining.lists import Lists

_OCCURRENCE = np.dtype([("start", np.uint32), ("length", np.uint32)])
_DENSE = 1 / 8  # of the frequent items, in the average basket; above it, projecting saves too little
_LINES_WORTH_A_THREAD = 30_000
_LINES_IN_CACHE = 200_000


class Ranked(NamedTuple):
    """Items are numbered by rank: 0 is the most frequent.

    Dense baskets are held as `bitmaps` alone. Others come in blocks, each sorted by one task.
    """

    codes: Array  # what the result calls each rank
    bitmaps: Array  # as in a projection
    items: Array  # ascending within a basket, with a block to spare
    occurrences: Array  # the stretch of `items` that the search for one first item reads of one basket
    bounds: Array  # [block, rank]: where the rank's occurrences start; they end where the next rank's do


def rank(baskets: Lists, counts: Array, codes: Array, *, whole: bool) -> Ranked:
    """Rank the items as `codes` lists them, given the `counts` of all items in `baskets`.

    An occurrence is the `whole` basket, or else its items that outrank the first.
    """
    ranks = np.full(len(counts), len(codes), np.uint32)
    ranks[codes] = np.arange(len(codes))
    starts, items = baskets
    if counts[codes].sum() >= _DENSE * len(codes) * baskets.length:
        bitmaps = np.zeros((len(codes) + 1, (baskets.length + 63) // 64), np.int64)
        words = spans(bitmaps.shape[1], least=1, most=min(CORES, len(items) // _LINES_IN_CACHE))
        on_all_cores(lambda span: _set_bits(starts, items, ranks, *span, bitmaps), words)
        nothing = np.empty(0, np.uint32), np.empty(0, _OCCURRENCE), np.empty((0, 0), np.int64)
        return Ranked(codes, bitmaps[:-1], *nothing)

    most = min(
        max(CORES, len(items) // _LINES_IN_CACHE), len(items) // max(_LINES_WORTH_A_THREAD, 4 * len(codes))
    )
    blocks = spans(baskets.length, least=1, most=most)
    room = allocate(len(items) + LANES, np.uint32), allocate(len(items), _OCCURRENCE)
    ranked = Ranked(
        codes, np.empty((0, 0), np.int64), *room, np.zeros((len(blocks), len(codes) + 3), np.int64)
    )

    def sort(block: int) -> None:
        first, end = blocks[block]
        _sort(starts[first : end + 1], items, ranks, whole, ranked, ranked.bounds[block])

    on_all_cores(sort, range(len(blocks)))
    return ranked


@kernel
def _set_bits(
    starts: Array, items: Array, ranks: Array, first_word: int, end_word: int, bitmaps: Array
) -> None:
    for basket in range(64 * first_word, lesser(64 * end_word, len(starts) - 1)):
        for line in range(starts[basket], starts[basket + 1]):
            bitmaps[ranks[items[np.uint64(line)]], np.uint64(basket >> 6)] |= 1 << (basket & 63)


@kernel
def _sort(starts: Array, items: Array, ranks: Array, whole: bool, ranked: Ranked, bounds: Array) -> None:
    """Deal a block's baskets out to their items, and then the items back in order of rank.

    That sorts each basket without a comparison. Items that are not frequent share the rank after the last.
    """
    occurrences, rare = ranked.occurrences, len(ranked.codes)
    # Sizes are counted two places up, so that dealing leaves each rank's end one place up.
    for line in range(starts[0], starts[-1]):
        bounds[np.uint64(ranks[items[np.uint64(line)]] + 2)] += 1
    bounds[0] = bounds[1] = starts[0]
    for rank in range(rare):
        bounds[rank + 2] += bounds[rank + 1]

    filled, kept = zeros(len(starts), np.uint32), zeros(len(starts), np.uint32)
    for basket in range(len(starts) - 1):
        frequent = 0
        for line in range(starts[basket], starts[basket + 1]):
            place = np.uint64(ranks[items[np.uint64(line)]] + 1)
            occurrences[np.uint64(bounds[place])].start = basket
            bounds[place] += 1
            frequent += signed(place) <= rare
        kept[basket] = frequent

    for rank in range(rare):
        for index in range(bounds[rank], bounds[rank + 1]):
            occurrence = occurrences[np.uint64(index)]
            basket = occurrence.start
            occurrence.start, occurrence.length = starts[basket], kept[basket] if whole else filled[basket]
            ranked.items[occurrence.start + filled[basket]] = rank
            filled[basket] += 1
