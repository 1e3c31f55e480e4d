"""One step of PrefixSpan (Pei and others, 2001): the frequent extensions of a pattern.

A pattern grows by an item in a new event, or by a later item in its last event. An extension is written
as twice the item's rank, plus one for a new event.

A match is a place where the pattern can end in a sequence. What follows the first match in each sequence
is swept twice: to count the extensions, then to list the matches of the frequent ones. The second sweep
also copies those suffixes without the items that can no longer be frequent, so deep in the search they
are short.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.intrinsics import lowest_bit, signed
from starlode.mining.kernels import Array, step

END = np.iinfo(np.uint32).max  # the item of the cell after each sequence

CELL = np.dtype([("item", np.uint32), ("moment", np.uint32)])
MATCH = np.dtype([("cell", np.int64), ("sequence", np.int32), ("began", np.uint32)])  # the latest it can have
TALLY = np.dtype([("matches", np.int64), ("count", np.int32), ("sequence", np.int32)])
_FIELDS = ("extension", "count", "size", "parent", "start", "end", "cells_end", "matches_end")
PATTERN = np.dtype([(name, np.int64) for name in _FIELDS])
LOGGED = np.dtype([(name, np.int32) for name in ("parent", "extension", "count", "size")])
ITEMS_A_RESULT = 16  # a longer pattern counts as several towards the limit


class Limits(NamedTuple):
    """Which patterns to find. Gaps and spans are in the user's unit of time."""

    min_count: int
    max_size: int
    min_gap: float
    max_gap: float
    max_span: float
    unit: float
    times: Array
    is_plain: bool  # one item an event and no limit on time: then the first match in a sequence is enough


class Workspace(NamedTuple):
    tallies: Array  # for each extension; all zero between steps
    touched: Array  # the extensions met in a sweep
    frequent: Array  # a bit for each extension; all zero between steps
    cells: Array
    matches: Array
    patterns: Array  # those yet to be extended, the next one last


@step
def count_extensions(limits: Limits, space: Workspace, pattern: Any) -> tuple[int, int, int, int]:
    """Tally the extensions. Returns how many were met and are frequent, and the matches and cells needed."""
    met, swept = _sweep(limits, space, pattern, False)
    frequent = matches = 0
    for index in range(met):
        extension = space.touched[index]
        tally = space.tallies[extension]
        if tally.count >= limits.min_count:
            space.frequent[extension >> 6] |= 1 << (extension & 63)
            frequent += 1
            matches += tally.count if limits.is_plain else tally.matches
    return met, frequent, matches, swept


@step
def push_extensions(limits: Limits, space: Workspace, pattern: Any, top: int, number: int) -> None:
    """Put the frequent extensions of `pattern`, which is logged as `number`, on the stack from `top` up."""
    first, end = top, pattern.matches_end
    for word in range(len(space.frequent)):
        bits = space.frequent[word]
        while bits:
            extension = 64 * word + lowest_bit(bits)
            bits &= bits - 1
            tally, child = space.tallies[extension], space.patterns[top]
            child.extension, child.count, child.size, child.parent = (
                extension,
                tally.count,
                pattern.size + 1,
                number,
            )
            child.start, child.end = end, end + (tally.count if limits.is_plain else tally.matches)
            tally.matches, tally.sequence = end, 0  # from here on, where its next match goes
            end = child.end
            top += 1
    cells_end = pattern.cells_end
    if pattern.size + 1 < limits.max_size:
        cells_end += _sweep(limits, space, pattern, True)[1]
    for index in range(first, top):
        space.patterns[index].cells_end, space.patterns[index].matches_end = cells_end, end


@step
def clear(space: Workspace, met: int) -> None:
    for index in range(met):
        extension = space.touched[index]
        tally = space.tallies[extension]
        tally.matches, tally.count, tally.sequence = 0, 0, 0
        space.frequent[extension >> 6] = 0


@step
def _sweep(limits: Limits, space: Workspace, pattern: Any, listing: bool) -> tuple[int, int]:
    """Meet every match of every extension. Returns the extensions met, and the cells read or else copied."""
    cells, matches, times = space.cells, space.matches, limits.times
    met = swept = 0
    first = pattern.start
    while first < pattern.end:
        sequence, at = matches[np.uint64(first)].sequence, matches[np.uint64(first)].cell + 1
        last = first
        while (
            not limits.is_plain
            and last + 1 < pattern.end
            and matches[np.uint64(last + 1)].sequence == sequence
        ):
            last += 1
        # The latest match before the cell, and the latest one far enough before it for a new event.
        # A later match began no earlier, so those two are the best for any limit on gap or span.
        near, far = first, first - 1
        while cells[np.uint64(at)].item != END:
            item, moment = signed(cells[np.uint64(at)].item), cells[np.uint64(at)].moment
            copy = pattern.cells_end + swept
            if limits.is_plain:
                met = _meet(space, 2 * item + 1, sequence, 0, copy, met, listing, True)
            else:
                near += near < last and matches[np.uint64(near + 1)].cell < at
                if cells[matches[near].cell].moment == moment:
                    met = _meet(space, 2 * item, sequence, matches[near].began, copy, met, listing, False)
                while far < near and _is_apart(limits, cells[matches[far + 1].cell].moment, moment):
                    far += 1
                if far >= first:
                    gap = (times[moment] - times[cells[matches[far].cell].moment]) / limits.unit
                    span = (times[moment] - times[matches[far].began]) / limits.unit
                    if gap <= limits.max_gap and span <= limits.max_span:
                        met = _meet(
                            space, 2 * item + 1, sequence, matches[far].began, copy, met, listing, False
                        )
            if listing:
                cells[np.uint64(copy)] = cells[np.uint64(at)]
                # Under a limit on gaps, an item that is out of reach now may be within it later.
                swept += ((space.frequent[np.uint64(item >> 5)] >> (2 * item & 63)) & 3 != 0) | (
                    limits.max_gap < np.inf
                )
            else:
                swept += 1
            at += 1
        if listing:
            cells[np.uint64(pattern.cells_end + swept)].item = END
        swept += 1
        first = last + 1
    return met, swept


@step
def _is_apart(limits: Limits, earlier: int, later: int) -> bool:
    return earlier < later and (limits.times[later] - limits.times[earlier]) / limits.unit >= limits.min_gap


@step
def _meet(
    space: Workspace,
    extension: int,
    sequence: int,
    began: int,
    cell: int,
    met: int,
    listing: bool,
    is_plain: bool,
) -> int:
    """Count one match of `extension`, or list it if that is frequent. Sequences are numbered from 1."""
    tally = space.tallies[np.uint64(extension)]
    is_first = tally.sequence != sequence
    tally.sequence = sequence
    if not listing:
        if not tally.count:
            space.touched[np.uint64(met)] = extension
            met += 1
        tally.count += is_first
        if not is_plain:
            tally.matches += 1
    else:
        # To spare a branch, a match that is not wanted is written too: to the stack's spare first place.
        is_wanted = (is_first | (not is_plain)) & (
            space.frequent[np.uint64(extension >> 6)] >> (extension & 63)
        )
        match = space.matches[np.uint64(tally.matches * (is_wanted & 1))]
        match.cell, match.sequence, match.began = cell, sequence, began
        tally.matches += is_wanted & 1
    return met
