"""The depth-first search for sequential patterns, shared out among threads by first item."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from starlode.mining.intrinsics import empty, greater, signed, zeros
from starlode.mining.kernels import Array, Budget, exhausted, kernel, on_all_cores, step, with_room
from starlode.mining.lists import Lists, code_type, group, starts_of
from starlode.mining.ranking import largest_first
from starlode.mining.sequential.bitmaps import Bitmaps, search_bitmaps
from starlode.mining.sequential.events import Sequences
from starlode.mining.sequential.extend import (
    CELL,
    END,
    ITEMS_A_RESULT,
    LOGGED,
    MATCH,
    PATTERN,
    TALLY,
    Limits,
    Workspace,
    clear,
    count_extensions,
    push_extensions,
)

_TASKS = 48  # not tied to the cores, so that ties come in the same order on every machine
_CELLS_A_ROUND = 1_000_000  # swept between two looks at the budget
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("pending", "logged", "items", "cells", "matches", "patterns")]
)


class Patterns(NamedTuple):
    """Each pattern as its steps: twice an item's code, plus one if it begins an event."""

    steps: Lists
    counts: Array

    def take(self, indices: Array) -> "Patterns":
        return Patterns(self.steps.take(indices), self.counts[indices])


class Log(NamedTuple):
    """For each task, its patterns, each as one extension of an earlier one."""

    parts: list[Array]
    codes: Array  # of each rank

    def expand(self) -> Patterns:
        """The patterns, the most frequent first."""
        log = np.concatenate([np.empty(0, LOGGED), *self.parts])
        sizes = np.array([len(part) for part in self.parts], np.int64)
        log["parent"] += np.repeat(starts_of(sizes)[:-1], sizes).astype(np.int32)
        order = largest_first(log["count"])
        starts = starts_of(log["size"].take(order))
        return Patterns(
            Lists(starts, _expand(log, order, starts, self.codes)), log["count"].take(order).astype(np.int64)
        )


def as_events(steps: Lists, names: int) -> tuple[Array, Lists]:
    """Where each pattern starts among the events, and the items of those."""
    starts, items = np.zeros(len(steps.starts), np.int32), np.empty(len(steps.values), code_type(names))
    events = np.empty(np.count_nonzero(steps.values & 1) + 1, np.int32)
    _split_events(steps, starts, events, items)
    return starts, Lists(events, items)


def search(sequences: Sequences, searched: Array, limits: Limits, limit: int) -> Log | None:
    """The patterns of the `searched` items, or None if there are more than `limit`."""
    codes = np.flatnonzero(searched & (sequences.counts >= limits.min_count))
    ranks = np.full(len(searched), -1, np.int32)
    ranks[codes] = np.arange(len(codes))
    cells, owners, has_pairs = _lay_out(sequences.starts, sequences.items, sequences.moments, ranks)
    is_timeless = limits.min_gap == 0 and limits.max_gap == limits.max_span == np.inf
    limits = limits._replace(is_plain=is_timeless and not has_pairs)

    firsts = np.argsort(-sequences.counts[codes], kind="stable")  # the longest tasks first
    tasks = min(_TASKS, len(codes))
    budget = Budget(tasks, limit)

    if is_timeless and (bitmaps := Bitmaps.of(cells, len(codes))):
        run = partial(search_bitmaps, bitmaps)
    else:
        places = group(cells["item"].astype(np.int32), np.arange(len(cells), dtype=np.int32), len(codes))
        run = partial(_search, cells, owners, places)
    parts = on_all_cores(
        lambda task: run(firsts[task::tasks].copy(), limits, task, budget.spent), range(tasks), budget=budget
    )
    return None if budget.exceeded else Log(parts, codes)


@kernel
def _lay_out(starts: Array, items: Array, moments: Array, ranks: Array) -> tuple[Array, Array, bool]:
    """The cells of the items that have a rank, each cell's sequence, and whether two share an event."""
    cells, owners = empty(len(items) + len(starts), CELL), empty(len(items) + len(starts), np.int32)
    filled, has_pairs = 0, False
    for sequence in range(1, len(starts)):
        moment = -1
        for index in range(starts[sequence - 1], starts[sequence]):
            if ranks[items[index]] >= 0:
                has_pairs |= moments[index] == moment
                moment = moments[index]
                cells[filled].item, cells[filled].moment, owners[filled] = (
                    ranks[items[index]],
                    moment,
                    sequence,
                )
                filled += 1
        cells[filled].item = END
        filled += 1
    return cells[:filled], owners, has_pairs


@kernel
def _search(
    source: Array, owners: Array, places: Lists, firsts: Array, limits: Limits, task: int, spent: Array
) -> Array:
    extensions = 2 * (len(places.starts) - 1)
    tallies, touched = zeros(extensions, TALLY), empty(extensions + 1, np.uint32)
    frequent = zeros(extensions // 64 + 1, np.int64)
    cells, matches, patterns = empty(0, CELL), empty(0, MATCH), empty(2, PATTERN)
    log = empty(0, LOGGED)
    progress = zeros(1, _PROGRESS)
    state = progress[0]

    for first in firsts:
        if exhausted(spent):
            break
        own = places.values[places.starts[first] : places.starts[first + 1]]
        cells, matches = with_room(cells, _suffix_cells(source, own)), with_room(matches, len(own) + 1)
        _start(source, owners, own, limits, Workspace(tallies, touched, frequent, cells, matches, patterns))
        state.pending = 1
        while state.pending and not exhausted(spent):
            cells, matches = with_room(cells, state.cells), with_room(matches, state.matches)
            patterns, log = with_room(patterns, state.patterns), with_room(log, state.logged + 1)
            _walk(limits, Workspace(tallies, touched, frequent, cells, matches, patterns), log, state)
            spent[task] = greater(state.logged, state.items / ITEMS_A_RESULT)
    return log[: progress[0].logged]


@step
def _suffix_cells(source: Array, places: Array) -> int:
    """How many cells there are from the first of `places` in each sequence to its end."""
    total = end = 0
    for place in places:
        if place >= end:
            end = place + 1
            while source[end - 1].item != END:
                end += 1
            total += end - place
    return total


@step
def _start(source: Array, owners: Array, places: Array, limits: Limits, space: Workspace) -> None:
    """Put the pattern of the one item at `places` on the stack, with a copy of its suffixes."""
    pattern = space.patterns[0]
    pattern.extension, pattern.size, pattern.parent = 2 * source[places[0]].item + 1, 1, 0
    pattern.count = copied = end = 0
    pattern.start = listed = 1  # after the spare place
    for place in places:
        is_first = place >= end
        if is_first:
            pattern.count += 1
            end = signed(place)
            while end == place or source[end - 1].item != END:
                space.cells[copied] = source[end]
                copied, end = copied + 1, end + 1
        if is_first or not limits.is_plain:
            match = space.matches[listed]
            match.cell, match.sequence, match.began = (
                copied - (end - place),
                owners[place],
                source[place].moment,
            )
            listed += 1
    pattern.end, pattern.matches_end, pattern.cells_end = listed, listed, copied


@step
def _walk(limits: Limits, space: Workspace, log: Array, state: Any) -> None:
    """Go on for one round, or until the log is full or a stack lacks the room that `state` then names."""
    work = 0
    while state.pending and state.logged < len(log) and work < _CELLS_A_ROUND:
        top = state.pending - 1
        pattern = space.patterns[top]
        met = frequent = 0
        if pattern.size < limits.max_size:
            met, frequent, matches, swept = count_extensions(limits, space, pattern)
            work += swept
            state.cells, state.matches = pattern.cells_end + swept, pattern.matches_end + matches
            state.patterns = top + frequent + 1
            if frequent and (
                state.cells > len(space.cells)
                or state.matches > len(space.matches)
                or state.patterns > len(space.patterns)
            ):
                clear(space, met)
                return
        entry = log[state.logged]
        entry.parent, entry.extension = pattern.parent, pattern.extension
        entry.count, entry.size = pattern.count, pattern.size
        if frequent:
            space.patterns[top + frequent] = pattern  # its children take its place
            push_extensions(limits, space, space.patterns[top + frequent], top, state.logged)
        clear(space, met)
        state.pending, state.logged, state.items = top + frequent, state.logged + 1, state.items + entry.size
        state.cells = state.matches = 0


@kernel
def _expand(log: Array, order: Array, starts: Array, codes: Array) -> Array:
    steps = empty(starts[-1], np.int32)
    for row in range(len(order)):
        entry = order[row]
        for place in range(starts[row + 1] - 1, starts[row] - 1, -1):
            steps[place] = 2 * codes[log[entry].extension >> 1] + (log[entry].extension & 1)
            entry = log[entry].parent
    return steps


@kernel
def _split_events(steps: Lists, starts: Array, events: Array, items: Array) -> None:
    event = 0
    for row in range(len(starts) - 1):
        for place in range(steps.starts[row], steps.starts[row + 1]):
            items[place], events[event] = steps.values[place] >> 1, place
            event += steps.values[place] & 1
        starts[row + 1] = event
    events[event] = len(items)
