"""The log of a search, and its expansion into itemsets.

An entry stands for one node of the search, and repeats nothing that the entry before it said:

    count, size, optional items among them, items shared with the entry before, the other items...

An item is twice its code, plus one if it is optional. So the size of a result is known before any of it
is built, and each itemset is written once, straight to its place in the order of counts.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.intrinsics import (
    LANES,
    copy_block,
    empty,
    extend_block,
    greater,
    lesser,
    lowest_bit,
    popcount,
    signed,
    zeros,
)
from starlode.mining.kernels import CORES, Array, allocate, kernel, on_all_cores, step
from starlode.mining.lists import Lists, code_type, concatenate

ENTRY_HEADER = 4

_ROOM = np.dtype([(name, np.int64) for name in ("row", "item", "end")])  # the next of each; the items' end
_MOST_WRITERS = 8  # each needs a table with a place for every count
_ROWS_A_WRITER = 20_000
_COUNTLESS = 1e18


class Itemsets(NamedTuple):
    """Itemsets, each in ascending order of its codes, and the baskets that hold each."""

    items: Lists
    counts: Array

    def take(self, indices: Array) -> "Itemsets":
        return Itemsets(self.items.take(indices), self.counts[indices])

    @classmethod
    def joined(cls, parts: "list[Itemsets]") -> "Itemsets":
        return cls(
            concatenate([part.items for part in parts]), np.concatenate([part.counts for part in parts])
        )


class Logs(NamedTuple):
    """All that a search found."""

    parts: list[Array]
    sizes: list[float]  # roughly how many itemsets each part stands for
    min_size: int
    max_size: int
    max_count: int
    codes: int

    def expand(self, top: int | None = None) -> Itemsets:
        """The itemsets, or the first `top` of them, the most frequent first."""
        writers = 1 if top else max(1, min(CORES, _MOST_WRITERS, int(sum(self.sizes) // _ROWS_A_WRITER)))
        shares: list[list[Array]] = [[] for _ in range(writers)]
        work = np.add(self.sizes, [len(part) for part in self.parts])
        for part, middle in zip(self.parts, np.cumsum(work) - work / 2, strict=True):
            shares[int(middle * writers / (work.sum() + 1))].append(part)

        # amounts[writer, count] is the number of rows and of items that the writer has with that count.
        amounts = np.zeros((writers, self.max_count + 1, 2))

        def size_up(writer: int) -> None:
            for part in shares[writer]:
                _size_up(part, self.min_size, self.max_size, float(top or _COUNTLESS), amounts[writer])

        on_all_cores(size_up, range(writers), alone=sum(map(len, self.parts)) < 50 * _ROWS_A_WRITER)
        present = np.flatnonzero(sum(amounts[:, :, 0]) > 0)[::-1].copy()
        in_order = amounts[:, present].transpose(1, 0, 2).reshape(-1, 2)
        ends = np.cumsum(in_order, axis=0)
        rooms = np.column_stack([ends - in_order, ends[:, 1]]).astype(np.int64)
        room_of = np.zeros(self.max_count + 1, np.uint32)
        room_of[present] = np.arange(len(present))
        rows, items = (int(amount) for amount in in_order.sum(axis=0))
        if top and top < rows:
            rows, items = top, int(ends[np.searchsorted(ends[:, 0], top), 1])

        starts, values = allocate(rows + 1, np.int64), allocate(items, code_type(self.codes))
        counts = allocate(rows, np.int64)
        starts[0] = 0

        def write(writer: int) -> None:
            blocks = np.full(LANES * (LANES + 1), np.iinfo(values.dtype).max, values.dtype)
            own = rooms[writer::writers].flatten().view(_ROOM)
            for part in shares[writer]:
                _expand(part, self.min_size, self.max_size, self.codes, blocks, room_of, own, starts, values)
            _repeat(present, rooms[writer::writers, 0].copy(), own, counts)

        on_all_cores(write, range(writers if rows else 0))  # without rows there is no room to look up
        return Itemsets(Lists(starts, values[: starts[-1]]), counts)


def single_entry(items: Array, count: int) -> Array:
    """A log of one itemset."""
    return np.array([count, len(items), 0, 0, *(2 * items)], np.int32)


@step
def write_entry(log: Array, at: int, node: Any, path: Array, shared: int) -> int:
    """Write the entry for `node`, and return where it ends."""
    log[at], log[at + 1], log[at + 2], log[at + 3] = node.count, node.size, node.optional, shared
    at += ENTRY_HEADER
    for index in range(shared, node.size):
        log[at] = path[index]
        at += 1
    return at


@step
def measure(
    fixed: int, optional: int, min_size: int, max_size: int, enough: float = _COUNTLESS
) -> tuple[float, float]:
    """How many itemsets of an allowed size an entry stands for, and their items in all.

    Counting goes by size, and stops at `enough`.
    """
    if min_size <= fixed and fixed + optional <= max_size and optional < 50 and 1 << optional <= enough:
        rows = float(1 << optional)
        return rows, rows * (fixed + optional / 2)
    rows = items = 0.0
    for taken in range(greater(0, min_size - fixed), lesser(optional, max_size - fixed) + 1):
        ways = 1.0
        for index in range(lesser(taken, optional - taken)):
            ways = lesser(ways * (optional - index) / (index + 1), enough)
        ways = lesser(ways, enough - rows)
        rows += ways
        items += ways * (fixed + taken)
        if rows == enough:
            break
    return rows, items


@kernel
def _size_up(log: Array, min_size: int, max_size: int, enough: float, amounts: Array) -> None:
    at = 0
    while at < len(log):
        count, size, optional, shared = log[at], log[at + 1], log[at + 2], log[at + 3]
        rows, items = measure(size - optional, optional, min_size, max_size, enough - amounts[count, 0])
        amounts[count, 0] += rows
        amounts[count, 1] += items
        at += ENTRY_HEADER + size - shared


@kernel
def _expand(
    log: Array,
    min_size: int,
    max_size: int,
    codes: int,
    blocks: Array,
    room_of: Array,
    rooms: Array,
    starts: Array,
    items: Array,
) -> None:
    """Write each itemset in the room for its count.

    Block `n` of `blocks` holds the first `n` items of the path that are not optional, in order and padded
    with the largest number. Only an entry that is too long for a block, or not wanted whole, needs `ordered`.
    """
    path, ordered = empty(codes, np.int32), empty(codes + 1, np.int32)
    picks, fixed_before = empty(codes + 1, np.int64), zeros(codes + 1, np.int64)
    options = empty(codes + 1, np.int32)  # the optional items of the path
    at, in_order, rows = 0, 0, len(starts) - 1
    while at < len(log):
        count, size, optional, shared = log[at], log[at + 1], log[at + 2], log[at + 3]
        at += ENTRY_HEADER
        while in_order > shared:
            in_order -= 1
            _remove(ordered, in_order, path[in_order])
        fixed = fixed_before[np.uint32(shared)]
        for depth in range(shared, size):
            item, at = log[np.uint64(at)], at + 1
            path[np.uint64(depth)], options[np.uint64(depth - fixed)] = item, item >> 1
            if fixed < LANES:
                extend_block(blocks, LANES * fixed, item >> 1)
            fixed += ~item & 1
            fixed_before[np.uint64(depth + 1)] = fixed
        room = rooms[room_of[np.uint32(count)]]
        row = end = room.row
        if min_size <= fixed and size <= lesser(max_size, LANES) and 1 << optional <= rows - row:
            end = _write_all(blocks, fixed, options, optional, room, starts, items)
        elif row < rows:
            while in_order < size:
                _insert(ordered, in_order, path[in_order])
                in_order += 1
            sizes = (greater(0, min_size - fixed), lesser(optional, max_size - fixed))
            end = _write_by_size(ordered, size, optional, sizes, picks, row, room.item, starts, items)
        if end > row:
            room.row, room.item = end, starts[np.uint64(end)]


@kernel
def _repeat(present: Array, first_rows: Array, rooms: Array, counts: Array) -> None:
    """Give the rows that were written in each room its count."""
    for room in range(len(present)):
        count = present[room]
        for row in range(first_rows[room], rooms[room].row):
            counts[np.uint64(row)] = count


@step
def _insert(ordered: Array, size: int, item: int) -> None:
    carried = item
    for index in range(size):
        carried, ordered[index] = greater(carried, ordered[index]), lesser(carried, ordered[index])
    ordered[size] = carried


@step
def _remove(ordered: Array, size: int, item: int) -> None:
    for index in range(size):
        ordered[index] = ordered[np.uint64(index + (ordered[index] >= item))]


@step
def _write_all(
    blocks: Array, fixed: int, options: Array, optional: int, room: Any, starts: Array, items: Array
) -> int:
    """Write the itemset of each choice of optional items, and return the row after them.

    Choices are counted in binary. Each is the latest one of an item less, and the item of its lowest bit.
    A whole block is copied wherever it fits, and the next itemset overwrites the padding.
    """
    row, place = room.row, room.item
    last_block = lesser(room.end, len(items)) - LANES
    for choice in range(1 << optional):
        size = fixed + popcount(choice)
        if choice:
            extend_block(blocks, LANES * (size - 1), options[np.uint64(lowest_bit(choice))])
        if place <= last_block:
            copy_block(blocks, LANES * size, items, place)
        else:
            for index in range(size):
                items[place + index] = blocks[LANES * size + index]
        row, place = row + 1, place + size
        starts[np.uint64(row)] = place
    return signed(row)


@step
def _write_by_size(
    ordered: Array,
    size: int,
    optional: int,
    sizes: tuple[int, int],
    picks: Array,
    row: int,
    place: int,
    starts: Array,
    items: Array,
) -> int:
    """The same for choices of only some `sizes`, the smallest first, until the rows run out."""
    for taken in range(sizes[0], sizes[1] + 1):
        for index in range(taken):
            picks[index] = index
        more = True
        while more:
            if row >= len(starts) - 1:
                return row
            seen = picked = 0
            for index in range(size):
                is_picked = ordered[index] & 1 and picked < taken and picks[picked] == seen
                if is_picked or not ordered[index] & 1:
                    items[place] = ordered[index] >> 1
                    place += 1
                seen, picked = seen + (ordered[index] & 1), picked + is_picked
            row += 1
            starts[row] = place
            more = _next_combination(picks, taken, optional)
    return row


@step
def _next_combination(picks: Array, taken: int, among: int) -> bool:
    """Move on to the next way of picking `taken` of `among` things; false after the last."""
    last = taken - 1
    while last >= 0 and picks[last] == among - taken + last:
        last -= 1
    if last < 0:
        return False
    picks[last] += 1
    for index in range(last + 1, taken):
        picks[index] = picks[index - 1] + 1
    return True
