"""The bottom-up search for cells (BUC: Beyer and Ramakrishnan, 1999).

A cell holds some rows. Splitting them on one more level gives its children, and a child that misses
a bound is dropped with all below it. Levels are bound in a fixed order, so each cell is reached once.

Unlike plain BUC, a split also merges rows. The rows are sorted by their keys, in which the level that
is bound first is the least significant, and a split keeps their order. So rows that agree on all the
levels still to be bound are neighbours, and become one row: a dense corner of the cube costs as much
as it has cells, however many facts are in it.

A row, and a cell in the output, is a run of 64-bit lanes that `Layout` describes.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.intrinsics import empty, greater, zeros
from starlode.mining.kernels import Array, exhausted, kernel, stage, step


class Layout(NamedTuple):
    """Where each kind of lane ends, in the order that they come. A kind says how two rows merge."""

    keys: int  # the packed codes of the levels and of the columns counted distinct
    sums: int  # whole numbers to add; the first is the count of facts
    floats: int  # the bits of doubles to add
    maxima: int
    unions: int  # bits to unite: for closed cells the key, and then its complement


class Plan(NamedTuple):
    layout: Layout
    slots: Array  # of each level in a row's key, in the order of binding
    cell_slots: Array  # of each level in a cell's key, where the spare code means rolled up
    later: Array  # for each level, the bits of a row's key that matter once it is bound
    next_dimension: Array  # for each level, the first level of the next dimension
    distinct_slots: Array
    apex: Array  # the key of the cell with every level rolled up
    least: Array  # for each lane of a row and then each distinct count, the least that a cell may hold
    max_dimensions: int
    keeps_cells: bool  # or only counts them


# A cell on the stack. Its rows are start:stop of the arena, which is free from `free` on.
_NODE = np.dtype(
    [
        (name, np.int64)
        for name in ("start", "stop", "free", "depth", "dimensions", "level", "member", "next_level")
    ]
)
_UNVISITED = -1  # as `next_level`

# One member during a split: its facts, and where its rows go. `facts` is 0 between splits.
_SHARE = np.dtype([("facts", np.int64), ("start", np.int64), ("stop", np.int64)])

_PROGRESS = np.dtype([(name, np.int64) for name in ("top", "found", "visits")])
_FIRST_CELLS = 1024
_ROWS_A_ROUND = 1 << 18  # between two looks at the budget


class _Scratch(NamedTuple):
    nodes: Array
    shares: Array
    members: Array  # those met in a split
    path: Array  # the key of the cell at each depth
    total: Array  # the lanes of the cell being visited, then its distinct counts
    seen: Array  # for each distinct column and code, the visit that last met it


@kernel
def search(rows: Array, plan: Plan, level: int, part: int, parts: int, task: int, spent: Array) -> Array:
    """The cells whose first bound level is `level`, with a member that is `part` modulo `parts`.

    With a level of -1, the apex alone. A cell is its key, the lanes between a row's key and its
    unions, and its distinct counts. Their number is kept up to date in `spent[task]`.
    """
    layout, width = plan.layout, rows.shape[1]
    scratch = _scratch(plan)
    progress = zeros(1, _PROGRESS)
    state = progress[0]
    cells = empty(
        (_FIRST_CELLS, len(plan.apex) + layout.maxima - layout.keys + len(plan.distinct_slots)), np.int64
    )
    apex = scratch.nodes[0]
    apex.start, apex.stop, apex.free = 0, len(rows), 0
    apex.depth, apex.dimensions, apex.level = 0, 0, -1
    if level < 0:
        if len(rows):
            _visit(rows, plan, scratch, apex, cells, state)
        spent[task] = state.found
        return cells[: state.found]

    met = _tally(rows, plan, scratch, apex, level)
    needed = 0
    for member in scratch.members[:met]:
        share = scratch.shares[member]
        share.facts *= member % parts == part
        needed += share.stop if share.facts else 0
    arena = empty((2 * needed, width), np.int64)
    state.top = _distribute(rows, arena, plan, scratch, 0, level, met)

    while state.top > 0 and not exhausted(spent):
        node = scratch.nodes[state.top]
        arena = _with_rows(arena, node.free, node.free + node.stop - node.start)
        cells = _with_rows(cells, state.found, state.found + 1)
        before = state.found
        _walk(arena, plan, scratch, cells, state)
        spent[task] += state.found - before
        state.found *= plan.keeps_cells
    return cells[: state.found]


@stage
def _scratch(plan: Plan) -> _Scratch:
    members, most_members, most_values = 0, 0, 0
    for slot in plan.slots:
        members, most_members = members + slot.mask, greater(most_members, slot.mask)
    for slot in plan.distinct_slots:
        most_values = greater(most_values, slot.mask)
    path = empty((len(plan.slots) + 1, len(plan.apex)), np.int64)
    for word in range(len(plan.apex)):
        path[0, word] = plan.apex[word]
    return _Scratch(
        empty(members + 1, _NODE),
        zeros(most_members, _SHARE),
        empty(most_members, np.int64),
        path,
        empty((1, len(plan.least)), np.int64),
        zeros((len(plan.distinct_slots), most_values), np.int64),
    )


@stage
def _with_rows(table: Array, used: int, needed: int) -> Array:
    """`table`, or a longer one with its first `used` rows if it has fewer than `needed`."""
    if needed <= len(table):
        return table
    longer = empty((needed + needed // 2, table.shape[1]), np.int64)
    for row in range(used):
        _copy(table, row, longer, row, table.shape[1])
    return longer


@step
def _walk(arena: Array, plan: Plan, scratch: _Scratch, cells: Array, state: Any) -> None:
    """Go on with the search for one round, or until the arena or `cells` may lack room."""
    work = 0
    while state.top > 0 and work < _ROWS_A_ROUND:
        node = scratch.nodes[state.top]
        if node.free + node.stop - node.start > len(arena) or state.found == len(cells):
            return
        work += node.stop - node.start
        if node.next_level == _UNVISITED:
            go_on = _visit(arena, plan, scratch, node, cells, state)
            node.next_level = node.level + 1 if go_on else len(plan.slots)
        level = node.next_level
        if level == len(plan.slots) or (node.dimensions == plan.max_dimensions and _is_first(plan, level)):
            state.top -= 1
            continue
        if level > node.level + 1:
            _forget(arena, plan, node, level - 1)
        node.next_level = plan.next_dimension[level]
        met = _tally(arena, plan, scratch, node, level)
        state.top = _distribute(arena, arena, plan, scratch, state.top, level, met)


@step
def _forget(arena: Array, plan: Plan, node: Any, level: int) -> None:
    """Merge the rows of a cell that differ only in levels up to `level`, which it is done with."""
    last = np.uint64(node.start)
    for row in range(np.uint64(node.start + 1), np.uint64(node.stop)):
        if _agree(arena, row, arena, last, plan, level):
            _merge(arena, row, arena, last, plan.layout)
        else:
            last += np.uint64(1)
            _copy(arena, row, arena, last, plan.layout.unions)
    node.stop = np.int64(last) + 1


@step
def _tally(rows: Array, plan: Plan, scratch: _Scratch, node: Any, level: int) -> int:
    """Count the facts and rows of each member of `level` in a cell. Returns how many members it met."""
    slot, count, met = plan.slots[level], plan.layout.keys, 0
    word, shift, mask = slot.word, slot.shift, slot.mask
    for row in range(np.uint64(node.start), np.uint64(node.stop)):
        member = np.uint64((rows[row, np.uint64(word)] >> shift) & mask)
        share = scratch.shares[member]
        if share.facts == 0:
            scratch.members[met] = member
            met += 1
            share.stop = 0
        share.facts += rows[row, np.uint64(count)]
        share.stop += 1
    return met


@step
def _distribute(
    rows: Array, arena: Array, plan: Plan, scratch: _Scratch, top: int, level: int, met: int
) -> int:
    """Push the tallied members that have enough facts as children of the top node. Returns the new top."""
    layout, slot, parent = plan.layout, plan.slots[level], scratch.nodes[top]
    free = parent.free
    for index in range(met):
        share = scratch.shares[scratch.members[index]]
        if share.facts < plan.least[layout.keys]:
            share.facts = 0
        else:
            share.start, share.stop, free = free, free, free + share.stop
    if free == parent.free:
        return top

    word, shift, mask = slot.word, slot.shift, slot.mask
    for row in range(np.uint64(parent.start), np.uint64(parent.stop)):
        share = scratch.shares[np.uint64((rows[row, np.uint64(word)] >> shift) & mask)]
        if share.facts == 0:
            continue
        last = np.uint64(share.stop - 1)
        if share.stop > share.start and _agree(rows, row, arena, last, plan, level):
            _merge(rows, row, arena, last, layout)
        else:
            _copy(rows, row, arena, np.uint64(share.stop), layout.unions)
            share.stop += 1

    for index in range(met):
        share = scratch.shares[scratch.members[index]]
        if share.facts:
            share.facts = 0
            top += 1
            child = scratch.nodes[top]
            child.start, child.stop, child.free = share.start, share.stop, free
            child.depth, child.dimensions = parent.depth + 1, parent.dimensions + _is_first(plan, level)
            child.level, child.member, child.next_level = level, scratch.members[index], _UNVISITED
    return top


@step
def _visit(rows: Array, plan: Plan, scratch: _Scratch, node: Any, cells: Array, state: Any) -> bool:
    """Add up a cell and write it out if it is wanted. Returns whether any cell below it may be."""
    layout, total, path = plan.layout, scratch.total, scratch.path
    _copy(rows, node.start, total, 0, layout.unions)
    for row in range(np.uint64(node.start + 1), np.uint64(node.stop)):
        _merge(rows, row, total, 0, layout)
    state.visits += 1
    for column in range(len(plan.distinct_slots)):
        total[0, layout.unions + column] = _count_distinct(rows, plan, scratch, node, column, state.visits)
    for lane in range(layout.keys, len(plan.least)):
        if total[0, lane] < plan.least[lane]:
            return False

    words = len(plan.apex)
    if node.depth:
        slot = plan.cell_slots[node.level]
        _copy(path, node.depth - 1, path, node.depth, words)
        path[node.depth, slot.word] ^= (slot.mask ^ node.member) << slot.shift
    if layout.unions > layout.maxima:
        level = _first_constant_level(plan, total, path, node.depth)
        if level < len(plan.slots):
            # A level that has been passed over stays rolled up, and constant, in all cells below.
            return bool(level > node.level)

    _copy(path, node.depth, cells, state.found, words)
    for lane in range(layout.keys, layout.maxima):
        cells[state.found, words + lane - layout.keys] = total[0, lane]
    for column in range(len(plan.distinct_slots)):
        cells[state.found, words + layout.maxima - layout.keys + column] = total[0, layout.unions + column]
    state.found += 1
    return True


@step
def _count_distinct(rows: Array, plan: Plan, scratch: _Scratch, node: Any, column: int, visit: int) -> int:
    """Code 0 is the empty value, which does not count."""
    slot, count = plan.distinct_slots[column], 0
    scratch.seen[column, 0] = visit
    for row in range(node.start, node.stop):
        code = (rows[row, slot.word] >> slot.shift) & slot.mask
        count += scratch.seen[column, code] != visit
        scratch.seen[column, code] = visit
    return count


@step
def _first_constant_level(plan: Plan, total: Array, path: Array, depth: int) -> int:
    """The first level that could be bound in a cell without losing a row; past the last if it is closed."""
    layout, level = plan.layout, 0
    while level < len(plan.slots):
        slot, in_cell = plan.slots[level], plan.cell_slots[level]
        if (path[depth, in_cell.word] >> in_cell.shift) & in_cell.mask != in_cell.mask:
            level += 1
            continue
        varying = total[0, layout.maxima + slot.word] & total[0, layout.maxima + layout.keys + slot.word]
        if (varying >> slot.shift) & slot.mask == 0:
            break
        level = plan.next_dimension[level]
    return level


@step
def _is_first(plan: Plan, level: int) -> bool:
    """Whether `level` is the coarsest of its dimension."""
    return bool(level == 0 or plan.next_dimension[level - 1] == level)


@step
def _agree(source: Array, row: Any, target: Array, other: Any, plan: Plan, level: int) -> bool:
    difference = 0
    for word in range(np.uint64(plan.layout.keys)):
        difference |= (source[row, word] ^ target[other, word]) & plan.later[np.uint64(level), word]
    return difference == 0


@step
def _copy(source: Array, row: Any, target: Array, into: Any, lanes: int) -> None:
    for lane in range(np.uint64(lanes)):
        target[into, lane] = source[row, lane]


@step
def _merge(source: Array, row: Any, target: Array, into: Any, layout: Layout) -> None:
    for lane in range(np.uint64(layout.keys), np.uint64(layout.unions)):
        ours, theirs = target[into, lane], source[row, lane]
        if lane < layout.sums:
            ours += theirs
        elif lane < layout.floats:
            ours = np.float64(np.int64(ours).view(np.float64) + np.int64(theirs).view(np.float64)).view(
                np.int64
            )
        elif lane < layout.maxima:
            ours = greater(ours, theirs)
        else:
            ours |= theirs
        target[into, lane] = ours
