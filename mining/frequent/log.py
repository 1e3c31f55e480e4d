"""The log of a search, and its expansion into itemsets.

An entry stands for one node of the search, and repeats nothing that the entry before it said:

    count, size, optional items among them, items shared with the entry before, the other items...

An item is twice its code, plus one if it is optional. So the size of a result is known before any of it
is built, and each itemset is written once, straight to its place in the order of counts.
"""

from typing import Any, NamedTuple

import numpy as np

from starlode.mining.kernels import CORES, Array, allocate, kernel, on_all_cores, step
from starlode.mining.lists import Lists, code_type, concatenate

ENTRY_HEADER = 4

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
        present = np.flatnonzero(sum(amounts[:, :, 0]) > 0)[::-1]
        in_order = amounts[:, present].transpose(1, 0, 2).reshape(-1, 2)
        ends = np.cumsum(in_order, axis=0)
        places = np.zeros(amounts.shape, np.int64)
        places[:, present] = (ends - in_order).reshape(-1, writers, 2).transpose(1, 0, 2)
        rows, items = (int(amount) for amount in in_order.sum(axis=0))
        if top and top < rows:
            rows, items = top, int(ends[np.searchsorted(ends[:, 0], top), 1])

        starts, values = allocate(rows + 1, np.int64), allocate(items, code_type(self.codes))
        counts = allocate(rows, np.int64)
        starts[0] = 0

        def write(writer: int) -> None:
            for part in shares[writer]:
                _expand(
                    part, self.min_size, self.max_size, self.codes, places[writer], starts, values, counts
                )

        on_all_cores(write, range(writers))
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
    for taken in range(max(0, min_size - fixed), min(optional, max_size - fixed) + 1):
        ways = 1.0
        for index in range(min(taken, optional - taken)):
            ways = min(ways * (optional - index) / (index + 1), enough)
        ways = min(ways, enough - rows)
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
    places: Array,
    starts: Array,
    items: Array,
    counts: Array,
) -> None:
    """Write each itemset at the row and item that `places` has for its count, while there is room."""
    path, ordered = np.empty(codes, np.int32), np.empty(codes + 1, np.int32)
    picks = np.empty(codes + 1, np.int64)
    at = size = 0
    while at < len(log):
        count, optional, shared = log[at], log[at + 2], log[at + 3]
        while size > shared:
            size -= 1
            _remove(ordered, size, path[size])
        end, at = log[at + 1], at + ENTRY_HEADER
        while size < end:
            path[size] = log[at]
            _insert(ordered, size, log[at])
            size, at = size + 1, at + 1

        row, place, fixed = places[count, 0], places[count, 1], size - optional
        if min_size <= fixed and size <= min(max_size, 62) and 1 << optional <= len(counts) - row:
            end = _write_all(ordered, size, row, place, starts, items)
        else:
            sizes = (max(0, min_size - fixed), min(optional, max_size - fixed))
            end = _write_by_size(ordered, size, optional, sizes, picks, row, place, starts, items)
        for written in range(row, end):
            counts[np.uint64(written)] = count
        if end > row:
            places[count, 0], places[count, 1] = end, starts[end]


@step
def _insert(ordered: Array, size: int, item: int) -> None:
    carried = item
    for index in range(size):
        carried, ordered[index] = max(carried, ordered[index]), min(carried, ordered[index])
    ordered[size] = carried


@step
def _remove(ordered: Array, size: int, item: int) -> None:
    for index in range(size):
        ordered[index] = ordered[np.uint64(index + (ordered[index] >= item))]


@step
def _write_all(ordered: Array, size: int, row: int, place: int, starts: Array, items: Array) -> int:
    """Write the itemset of each choice of optional items, and return the row after them.

    An item that is not chosen is written too, to spare a branch, and the next one overwrites it. The last
    choice is of all, so nothing is left beyond the end.
    """
    optional = chosen = 0
    for index in range(size):
        optional |= (ordered[index] & 1) << index
    while True:
        kept = ~optional | chosen
        for index in range(size):
            items[np.uint64(place)] = ordered[index] >> 1
            place += kept & 1
            kept >>= 1
        row += 1
        starts[np.uint64(row)] = place
        if chosen == optional:
            return row
        chosen = (chosen - optional) & optional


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
