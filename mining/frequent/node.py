"""One step of the itemset search: add an item to an itemset, and see what can extend the result.

A node's candidates are the items that may be frequent together with its itemset. They lie on a stack:

    start            next             end
      | passed ...     | pending ...    |

Each pending item in turn makes a child and is then passed. A child is extended only by what was
pending after it, so every itemset is reached once. The search for all frequent itemsets forgets
passed items. The others keep them, as in LCM (Uno, Kiyomi and Arimura, 2004): if a passed item is in
every row of a node, nothing at or below the node is closed, and if one is frequent with an itemset,
that is not maximal. So no result is ever compared with another, and threads share nothing.

A pending item that is in every row is a perfect extension: it changes no count below the node, so it
is not searched. A closed or maximal itemset takes it in. Otherwise it is optional, and a node with
p optional items stands for 2^p itemsets.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.frequent.cover import all_hold, count_with, narrow, tally
from starlode.mining.frequent.projection import Projection
from starlode.mining.frequent.request import Kind
from starlode.mining.intrinsics import popcount, signed
from starlode.mining.kernels import Array, step

FREQUENT, MAXIMAL = int(Kind.FREQUENT), int(Kind.MAXIMAL)

_FIELDS = ("count", "size", "optional", "cover_start", "cover_end", "start", "next", "stop", "end")
NODE = np.dtype([(name, np.int64) for name in _FIELDS])
CANDIDATE = np.dtype([("item", np.uint32), ("count", np.uint32)])

_MOST_SORTED = 100  # longer lists of candidates arise in sparse data, where their order matters little
_ZEROED_AT_ONCE = 16  # neighbouring tallies, in the time of one that is looked up
_LINE_COST = 2  # of tallying one item of one row, where intersecting one word costs 1


class Goal(NamedTuple):
    """Which itemsets to find."""

    kind: int
    min_count: int
    min_size: int
    max_size: int
    required: Array  # items that every basket holds and every result starts with
    ancestors: Array  # [item, level]: an item that it implies and is never combined with, or -1


class Stacks(NamedTuple):
    covers: Array
    candidates: Array
    path: Array  # the current itemset: twice each item's code, plus one if it is optional


@step
def descend(projection: Projection, goal: Goal, stacks: Stacks, parent: Any, node: Any) -> bool:
    """Make `node` the next child of `parent`, and tell whether its itemset is of the kind wanted."""
    chosen = stacks.candidates[parent.next]
    first = parent.next + 1 if goal.kind == FREQUENT else parent.start
    parent.next += 1

    node.count, node.size, node.optional = chosen.count, parent.size, parent.optional
    node.start = node.next = node.stop = node.end = parent.end
    _append(stacks.path, node, projection.codes[chosen.item], False)
    if goal.kind == FREQUENT and (first == parent.end or node.size - node.optional == goal.max_size):
        return True

    node.cover_start = parent.cover_end
    narrow(stacks.covers, parent, node, projection.bitmaps, chosen.item)
    tallied = parent.size == len(goal.required) and len(projection.tallies) > 0  # by projecting
    tallied = tallied or _tally_if_quicker(projection, stacks, node, first, parent.next, parent.end)
    if not _inherit_passed(projection, goal, stacks, node, first, parent.next - 1, tallied):
        return False
    _inherit_pending(projection, goal, stacks, parent, node, tallied)

    wanted = goal.kind != MAXIMAL or _settle_maximal(projection, goal, stacks, node)
    if node.size - node.optional < goal.max_size and node.size + node.end - node.next >= goal.min_size:
        node.stop = node.end
        _sort_rarest_first(stacks.candidates, node.next, node.end)
    else:
        node.stop = node.next
    return wanted


@step
def _append(path: Array, node: Any, code: int, optional: bool) -> None:
    path[node.size] = 2 * code + optional
    node.size += 1
    node.optional += optional


@step
def _tally_if_quicker(
    projection: Projection, stacks: Stacks, node: Any, start: int, pending: int, end: int
) -> bool:
    """Count the candidates from `start` to `end` row by row, unless bitmaps would do it quicker."""
    by_bitmap = (end - pending) * (node.cover_end - node.cover_start) + 2 * (pending - start)
    rows, lines = len(projection.starts) - 1, len(projection.items)
    quicker: bool = by_bitmap * rows > _LINE_COST * node.count * (lines + 4 * rows)  # never without rows
    if not quicker and len(projection.bitmaps) < len(projection.codes):
        for index in range(start, pending):
            quicker |= stacks.candidates[index].item >= len(projection.bitmaps)
    if quicker:
        if len(projection.tallies) < _ZEROED_AT_ONCE * (end - start):
            for item in range(len(projection.tallies)):
                projection.tallies[item] = 0
        else:
            for index in range(start, end):
                projection.tallies[stacks.candidates[np.uint64(index)].item] = 0
        tally(stacks.covers, node, projection)
    return quicker


@step
def _inherit_passed(
    projection: Projection, goal: Goal, stacks: Stacks, node: Any, start: int, end: int, tallied: bool
) -> bool:
    """Copy the passed items from `start` to `end` to `node`; false if one is in all of its rows."""
    top = node.start
    for index in range(start, end):
        item = stacks.candidates[np.uint64(index)].item
        stacks.candidates[np.uint64(top)].item = item
        if tallied:
            if projection.tallies[item] == node.count:
                return False
            top += projection.tallies[item] >= goal.min_count
        else:
            if all_hold(stacks.covers, node, projection.bitmaps, item):
                return False
            top += 1
    node.next = top
    return True


@step
def _inherit_pending(
    projection: Projection, goal: Goal, stacks: Stacks, parent: Any, node: Any, tallied: bool
) -> None:
    """Give `node` the parent's pending items that are still frequent, and take in perfect extensions."""
    added = stacks.path[node.size - 1] >> 1
    has_levels = goal.ancestors.shape[1] > 0
    top = node.next
    for index in range(parent.next, parent.end):
        item = stacks.candidates[np.uint64(index)].item
        if tallied and projection.tallies[item] < goal.min_count:  # as most are, where data is sparse
            continue
        if has_levels and _related(goal.ancestors, added, projection.codes[item]):
            continue
        count = (
            signed(projection.tallies[item])
            if tallied
            else count_with(stacks.covers, node, projection.bitmaps, item)
        )
        if count == node.count and not has_levels:
            _append(stacks.path, node, projection.codes[item], goal.kind == FREQUENT)
        else:
            stacks.candidates[np.uint64(top)].item = item
            stacks.candidates[np.uint64(top)].count = count
            top += count >= goal.min_count
    node.end = top


@step
def _related(ancestors: Array, one: int, other: int) -> bool:
    related = False
    for level in range(ancestors.shape[1]):
        related |= ancestors[one, level] == other or ancestors[other, level] == one
    return related


@step
def _settle_maximal(projection: Projection, goal: Goal, stacks: Stacks, node: Any) -> bool:
    """Tell whether `node` is maximal, first taking in all its pending items if they are frequent together.

    Their union is then the only itemset below the node that can be maximal.
    """
    covers, candidates, bitmaps = stacks.covers, stacks.candidates, projection.bitmaps
    if node.next < node.end:
        together = 0
        for index in range(node.cover_start, node.cover_end):
            bits = covers[index].bits
            for pending in range(node.next, node.end):
                bits &= bitmaps[candidates[np.uint64(pending)].item, covers[index].place]
                if not bits:
                    break
            together += popcount(bits)
        if together < goal.min_count:
            return False
        for pending in range(node.next, node.end):
            narrow(covers, node, node, bitmaps, candidates[pending].item)
            _append(stacks.path, node, projection.codes[candidates[pending].item], False)
        node.count, node.end = together, node.next

    tallied = _tally_if_quicker(projection, stacks, node, node.start, node.next, node.next)
    for passed in range(node.next - 1, node.start - 1, -1):
        item = candidates[passed].item
        count = projection.tallies[item] if tallied else count_with(covers, node, bitmaps, item)
        if count >= goal.min_count:
            return False
    return True


@step
def _sort_rarest_first(candidates: Array, start: int, end: int) -> None:
    """A rare item has few frequent extensions and many perfect ones, so this keeps the search small."""
    if end - start > _MOST_SORTED:
        return
    for index in range(start + 1, end):
        item, count = candidates[index].item, candidates[index].count
        place = index
        while place > start and candidates[place - 1].count > count:
            candidates[place] = candidates[place - 1]
            place -= 1
        candidates[place].item, candidates[place].count = item, count
