"""Baskets made ready for the search: only their frequent items, sorted, and each item's occurrences."""

from typing import NamedTuple

import numpy as np

from starlode.mining.inputs.baskets import Baskets
from starlode.mining.kernels import CORES, Array, kernel, on_all_cores, spans

STRIDE = 8  # items are copied so many at a time, and arrays of them have that many to spare

_OCCURRENCE = np.dtype([("start", np.uint32), ("length", np.uint32)])
_LINES_WORTH_A_THREAD = 30_000
_LINES_IN_CACHE = 200_000


class Ranked(NamedTuple):
    """Items are numbered by rank: 0 is the most frequent. Baskets come in blocks, each made by one task."""

    items: Array  # ascending within a basket
    occurrences: Array  # the stretch of `items` that the search for one first item reads of one basket
    bounds: Array  # [block, rank]: where the rank's occurrences start; they end where the next rank's do
    codes: Array  # what the result calls each rank


def rank(baskets: Baskets, frequent: Array, *, whole: bool) -> Ranked:
    """An occurrence is the `whole` basket, or else its items that outrank the first."""
    codes = frequent[np.argsort(-baskets.counts[frequent], kind="stable")].astype(np.int32)
    ranks = np.full(len(baskets.counts), len(codes), np.uint32)
    ranks[codes] = np.arange(len(codes))
    lines = len(baskets.items.values)
    most = min(max(CORES, lines // _LINES_IN_CACHE), lines // max(_LINES_WORTH_A_THREAD, 4 * len(codes)))
    blocks = spans(baskets.total, least=1, most=most)
    ranked = Ranked(
        np.empty(lines + STRIDE, np.uint32),
        np.empty(lines, _OCCURRENCE),
        np.zeros((len(blocks), len(codes) + 3), np.int64),
        codes,
    )

    def sort(block: int) -> None:
        first, end = blocks[block]
        _sort(
            baskets.items.starts[first : end + 1],
            baskets.items.values,
            ranks,
            whole,
            ranked,
            ranked.bounds[block],
        )

    on_all_cores(sort, range(len(blocks)))
    return ranked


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

    filled, kept = np.zeros(len(starts), np.uint32), np.zeros(len(starts), np.uint32)
    for basket in range(len(starts) - 1):
        frequent = 0
        for line in range(starts[basket], starts[basket + 1]):
            place = np.uint64(ranks[items[np.uint64(line)]] + 1)
            occurrences[np.uint64(bounds[place])].start = basket
            bounds[place] += 1
            frequent += np.int64(place) <= rare
        kept[basket] = frequent

    for rank in range(rare):
        for index in range(bounds[rank], bounds[rank + 1]):
            occurrence = occurrences[np.uint64(index)]
            basket = occurrence.start
            occurrence.start, occurrence.length = starts[basket], kept[basket] if whole else filled[basket]
            ranked.items[occurrence.start + filled[basket]] = rank
            filled[basket] += 1
