"""The search for long histories of few items, on bitmaps, as in SPAM (Ayres and others, 2002).

Each sequence has words of its own, with a bit for each event. A pattern's cover marks the events in which
it can end. An extension then costs one AND for each sequence, where PrefixSpan would sweep what follows.
It knows nothing of time, and logs the same patterns in the same order as the search of `extend`.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.intrinsics import empty
from starlode.mining.kernels import Array, exhausted, kernel, step, with_room
from starlode.mining.lists import starts_of
from starlode.mining.sequential.extend import END, ITEMS_A_RESULT, LOGGED, Limits

_WORD = np.dtype([("bits", np.int64), ("place", np.uint32), ("sequence", np.uint32)])
# A pattern yet to be extended. Its cover is its item's part of start:end, and covers are free from `free` on.
_FIELDS = ("extension", "count", "size", "parent", "start", "end", "free")
_PENDING = np.dtype([(name, np.int64) for name in _FIELDS])
_PATTERNS_A_ROUND = 256  # between two looks at the budget


class Bitmaps(NamedTuple):
    items: Array  # [rank, word]: the events that hold the item
    starts: Array  # of each sequence's words

    @classmethod
    def of(cls, cells: Array, ranks: int) -> "Bitmaps | None":
        """None if they would have more words than there are `cells`, which are then quicker to sweep."""
        is_end = cells["item"] == END
        ends = np.flatnonzero(is_end)
        if ranks * np.count_nonzero(np.diff(ends, prepend=-1) > 1) > len(cells) - len(ends):
            return None
        sequences, items, moments = (
            column[~is_end] for column in (is_end.cumsum(), cells["item"], cells["moment"])
        )
        is_new = np.ones(len(items), bool)
        is_new[1:] = (moments[1:] != moments[:-1]) | (sequences[1:] != sequences[:-1])
        lengths = np.bincount(sequences[is_new], minlength=len(ends))
        starts = starts_of((lengths + 63) // 64)
        events = np.cumsum(is_new) - 1 + (64 * starts - starts_of(lengths))[sequences]
        bitmaps = np.zeros((ranks, starts[-1]), np.int64)
        np.bitwise_or.at(bitmaps.ravel(), items * starts[-1] + (events >> 6), 1 << (events & 63))
        return cls(bitmaps, starts)


@kernel
def search_bitmaps(bitmaps: Bitmaps, firsts: Array, limits: Limits, task: int, spent: Array) -> Array:
    ranks, words = bitmaps.items.shape
    covers, pending, log = empty(words, _WORD), empty(len(firsts), _PENDING), empty(0, LOGGED)
    for sequence in range(len(bitmaps.starts) - 1):
        for place in range(bitmaps.starts[sequence], bitmaps.starts[sequence + 1]):
            covers[place].bits, covers[place].place, covers[place].sequence = -1, place, sequence
    top = logged = items = 0
    for index in range(len(firsts) - 1, -1, -1):
        child = pending[top]
        child.size, child.parent, child.free = 1, 0, words
        top += _push(bitmaps, covers, child, 2 * firsts[index] + 1, 0, words, limits)

    while top and (logged % _PATTERNS_A_ROUND or not exhausted(spent)):
        top -= 1
        covers, pending = (
            with_room(covers, pending[top].free + 2 * words),
            with_room(pending, top + 2 * ranks),
        )
        log = with_room(log, logged + 1)
        entry, pattern = log[logged], pending[top]
        entry.parent, entry.extension, entry.count = pattern.parent, pattern.extension, pattern.count
        entry.size, item, own = pattern.size, pattern.extension >> 1, pattern.free
        if entry.size < limits.max_size:
            later = _narrow(bitmaps, covers, item, pattern.start, pattern.end, own)
            free = _follow(bitmaps, covers, own, later)
            for extension in range(2 * ranks):
                child = pending[top]
                child.size, child.parent, child.free = entry.size + 1, logged, free
                if extension & 1:
                    top += _push(bitmaps, covers, child, extension, later, free, limits)
                elif extension >> 1 > item:
                    top += _push(bitmaps, covers, child, extension, own, later, limits)
        logged, items = logged + 1, items + entry.size
        if logged % _PATTERNS_A_ROUND == 0 or not top:
            spent[task] = logged if logged * ITEMS_A_RESULT > items else items / ITEMS_A_RESULT
    return log[:logged]


@step
def _push(
    bitmaps: Bitmaps, covers: Array, child: Any, extension: int, start: int, end: int, limits: Limits
) -> bool:
    """Count the sequences with the item of `extension` in a cover, and tell whether they are enough."""
    count, last = 0, -1
    for index in range(start, end):
        word = covers[np.uint64(index)]
        is_held = word.bits & bitmaps.items[np.uint64(extension >> 1), word.place] != 0
        count += is_held & (word.sequence != last)
        last = word.sequence if is_held else last
    child.extension, child.count, child.start, child.end = extension, count, start, end
    return count >= limits.min_count


@step
def _narrow(bitmaps: Bitmaps, covers: Array, item: int, start: int, end: int, free: int) -> int:
    """Write the events of a cover that hold `item` at `free`, and return where they end."""
    for index in range(start, end):
        word, kept = covers[np.uint64(index)], covers[np.uint64(free)]
        kept.bits = word.bits & bitmaps.items[np.uint64(item), word.place]
        kept.place, kept.sequence = word.place, word.sequence
        free += kept.bits != 0
    return free


@step
def _follow(bitmaps: Bitmaps, covers: Array, start: int, end: int) -> int:
    """Write, after a cover, all the events later than its first in each sequence. Returns where they end."""
    free, last = end, -1
    for index in range(start, end):
        word = covers[np.uint64(index)]
        if word.sequence != last:
            bits, last = word.bits ^ -word.bits, word.sequence  # those above the lowest
            for place in range(word.place, bitmaps.starts[word.sequence + 1]):
                later = covers[np.uint64(free)]
                later.bits, later.place, later.sequence = bits, place, word.sequence
                bits, free = -1, free + 1
    return free
