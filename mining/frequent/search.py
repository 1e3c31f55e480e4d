"""The depth-first search for itemsets, shared out among threads by first item.

An itemset's first item is its rarest. Each task projects the baskets on its first items in turn,
walks the tree of itemsets below each (see `node`) and writes what it finds to a log (see `log`).
"""

from typing import Any

import numpy as np

from starlode.mining.frequent.cover import WORD, count_with
from starlode.mining.frequent.log import ENTRY_HEADER, measure, write_entry
from starlode.mining.frequent.node import CANDIDATE, NODE, Goal, Stacks, descend
from starlode.mining.frequent.projection import Projection, Scratch, project
from starlode.mining.frequent.ranks import Ranked
from starlode.mining.intrinsics import empty, greater, lesser, zeros
from starlode.mining.kernels import Array, Budget, exhausted, kernel, on_all_cores, step, with_room

_TASKS = 48  # not tied to the cores, so that ties come in the same order on every machine
_LINES_A_TASK = 4_000
_VISITS_A_ROUND = 256  # between two looks at the budget
_VISITS_A_RESULT = 32  # a search that finds little must end too
_ITEMS_A_RESULT = 32

_PROGRESS = np.dtype([("depth", np.int64), ("logged", np.int64), ("shared", np.int64), ("spent", np.float64)])


def deal(ranks: int, lines: int) -> list[Array]:
    """The ranks of each task's first items. Itemsets of one count come in this order of their first items."""
    tasks = min(_TASKS, ranks, lines // _LINES_A_TASK + 1)
    return [np.arange(task, ranks, tasks) for task in range(tasks)]


def search(
    ranked: Ranked, tasks: list[Array], goal: Goal, limit: int, *, compact: bool
) -> list[tuple[Array, float]] | None:
    """Each task's log of the itemsets that meet `goal`, with how many it has; None if all pass `limit`.

    A long itemset counts as several. If the log is to stay `compact`, each entry counts as one.
    What is logged under a first item depends only on the ranks and on the baskets that hold the item.
    """
    budget = Budget(len(tasks), limit)

    def run(task: int) -> Array:
        return _search(ranked, goal, tasks[task], task, compact, budget.spent)

    logs = on_all_cores(run, range(len(tasks)), budget=budget)
    return None if budget.exceeded else list(zip(logs, budget.spent[:-1], strict=True))


@kernel
def _search(ranked: Ranked, goal: Goal, firsts: Array, task: int, compact: bool, spent: Array) -> Array:
    ranks = len(ranked.codes)
    marks = zeros(ranks // 64 + 1, np.int64), zeros(ranks // 4096 + 1, np.int64)
    scratch = Scratch(zeros(ranks + 1, np.int64), zeros(ranks + 1, np.uint32), marks[0], marks[1])
    path = empty(len(goal.required) + ranks, np.int32)
    for index in range(len(goal.required)):
        path[index] = 2 * goal.required[index]
    nodes, covers, candidates = empty(0, NODE), empty(0, WORD), empty(0, CANDIDATE)
    log = empty(0, np.int32)
    progress = zeros(1, _PROGRESS)
    state = progress[0]

    for first in firsts:
        if exhausted(spent):
            break
        projection = project(ranked, first, goal.min_count, scratch)
        words, items = projection.bitmaps.shape[1], len(projection.codes)
        nodes = with_room(nodes, items + 1)
        covers, candidates = with_room(covers, words), with_room(candidates, items)
        _start(projection, goal, Stacks(covers, candidates, path), nodes[0])
        state.depth = 0
        while state.depth >= 0 and not exhausted(spent):
            covers = with_room(covers, nodes[state.depth].cover_end + words)
            candidates = with_room(candidates, nodes[state.depth].end + items)
            log = with_room(log, state.logged + ENTRY_HEADER + len(goal.required) + items)
            _walk(projection, goal, Stacks(covers, candidates, path), nodes, log, state, compact)
            spent[task] = state.spent
    return log[: progress[0].logged]


@step
def _start(projection: Projection, goal: Goal, stacks: Stacks, root: Any) -> None:
    """Make a root whose only child is the first item, with the items that outrank it pending after it."""
    words, items = projection.bitmaps.shape[1], len(projection.codes)
    for word in range(words):
        stacks.covers[word].place, stacks.covers[word].bits = word, -1
    for index in range(items):
        stacks.candidates[index].item = items - 1 - index
    passed = items - 1 - projection.first
    root.size, root.optional = len(goal.required), 0
    root.cover_start, root.cover_end = 0, words
    root.start, root.next, root.stop, root.end = 0, passed, passed + 1, items
    stacks.candidates[passed].count = count_with(stacks.covers, root, projection.bitmaps, projection.first)


@step
def _walk(
    projection: Projection, goal: Goal, stacks: Stacks, nodes: Array, log: Array, state: Any, compact: bool
) -> None:
    """Go on with the search for one round, or until a stack or the log may lack room for another node."""
    words, items = projection.bitmaps.shape[1], len(projection.codes)
    for _ in range(_VISITS_A_ROUND):
        while nodes[state.depth].next >= nodes[state.depth].stop:
            state.depth -= 1
            if state.depth < 0:
                return
        parent, node = nodes[state.depth], nodes[state.depth + 1]
        if (
            parent.cover_end + words > len(stacks.covers)
            or parent.end + items > len(stacks.candidates)
            or state.logged + ENTRY_HEADER + len(goal.required) + items > len(log)
        ):
            return
        state.shared = lesser(state.shared, parent.size)
        found = length = 0.0
        if descend(projection, goal, stacks, parent, node):
            found, length = measure(node.size - node.optional, node.optional, goal.min_size, goal.max_size)
        if found:
            state.logged = write_entry(log, state.logged, node, stacks.path, state.shared)
            state.shared = node.size
            state.spent += 1.0 if compact else greater(found, length / _ITEMS_A_RESULT)
        else:
            state.spent += 1 / _VISITS_A_RESULT
        state.depth += node.next < node.stop
