"""Finding the cells of coded rows: lays them out for the kernel in `buc`, and runs it on all cores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from starlode.mining.cubing import buc
from starlode.mining.cubing.packing import key_order, pack, slots_for, unpack, words_in
from starlode.mining.kernels import CORES, Array, Budget, on_all_cores

Merge = Literal["sum", "float_sum", "max", "distinct"]

_NO_BOUND = int(np.iinfo(np.int64).min)
_ROWS_A_PART = 20_000
_KEPT_UNCOUNTED = 2_000_000


@dataclass(frozen=True)
class Coded:
    """A column as codes from 0 to below `size`."""

    codes: Array
    size: int


@dataclass(frozen=True)
class Lane:
    """A number in each row, and how a cell combines them.

    To count distinct values, they are codes in which 0 is the empty value. A cell whose result is
    below `least` is dropped with all below it, so the result must never grow as rows are taken away.
    """

    merge: Merge
    values: Array
    least: int = _NO_BOUND


@dataclass(frozen=True)
class Cells:
    """Cells in the order of their levels, each total after the cells that it covers."""

    codes: list[Array]  # for each level; -1 where it is rolled up
    counts: Array
    lanes: list[Array]


class Search:
    """Rows, sorted and packed once, in which to find cells.

    `dimensions` lists the indices in `levels` of each dimension, coarsest first. `counts` is how
    many facts each row stands for.

    With `start`, the only cells are those that roll up that many of the first `dimensions` and not the
    next. Each cell has one such number, and the apex has that of all.
    """

    def __init__(
        self,
        levels: Sequence[Coded],
        dimensions: Sequence[Sequence[int]],
        counts: Array,
        lanes: Sequence[Lane],
        *,
        closed: bool = False,
        max_dimensions: int | None = None,
        start: int | None = None,
    ) -> None:
        if start is None:
            dimensions = widest_first(dimensions, [level.size for level in levels])
        self._start = start
        binding = [level for chain in dimensions for level in chain]
        self._lanes = [Lane("sum", counts, 1), *lanes]
        kinds = {
            merge: [index for index, lane in enumerate(self._lanes) if lane.merge == merge]
            for merge in ("sum", "float_sum", "max", "distinct")
        }
        self._stored = [index for indices in kinds.values() for index in indices]
        distinct = [self._lanes[index].values for index in kinds["distinct"]]
        keyed = [
            *(Coded(codes, int(codes.max(initial=0)) + 1) for codes in distinct),
            *(levels[level] for level in reversed(binding)),
        ]
        slots = slots_for([column.size for column in keyed])
        keys = pack([column.codes for column in keyed], slots, len(counts))
        merged = [self._lanes[index] for index in self._stored[: len(self._stored) - len(distinct)]]
        unions = [*keys, *~keys] if closed else []
        self._rows = _sorted_rows([*keys, *(lane.values for lane in merged), *unions], key_order(keys))

        self._cell_slots = slots_for([level.size for level in levels])
        ends = np.cumsum([len(keys), *map(len, list(kinds.values())[:3]), len(unions)])
        least = [
            *[_NO_BOUND] * len(keys),
            *(lane.least for lane in merged),
            *[_NO_BOUND] * len(unions),
            *(self._lanes[index].least for index in kinds["distinct"]),
        ]
        lengths = [len(chain) for chain in dimensions]
        self._plan = buc.Plan(
            layout=buc.Layout(*ends.tolist()),
            slots=slots[len(distinct) :][::-1].copy(),
            cell_slots=self._cell_slots[binding],
            later=np.array([_bits(slots[:-bound], len(keys)) for bound in range(1, len(binding) + 1)]),
            next_dimension=np.repeat(np.cumsum(lengths), lengths),
            distinct_slots=slots[: len(distinct)],
            apex=_bits(self._cell_slots, words_in(self._cell_slots)),
            least=np.array(least),
            max_dimensions=len(dimensions) if max_dimensions is None else max_dimensions,
            keeps_cells=True,
        )

    def cells(self, min_count: int, limit: int) -> Cells | None:
        """The cells of at least `min_count` facts, or None if there are more than `limit`."""
        # A great many cells are counted before they are kept, so that a refusal takes little memory.
        found = self._run(min_count, min(limit, _KEPT_UNCOUNTED), keep=True)
        if found is None and limit > _KEPT_UNCOUNTED and self.fits(min_count, limit):
            found = self._run(min_count, limit, keep=True)
        if found is None:
            return None
        columns = [np.concatenate([part[:, lane] for part in found]) for lane in range(found[0].shape[1])]
        del found
        words = len(self._plan.apex)
        order = key_order(np.array(columns[:words]))
        columns = on_all_cores(lambda column: column[order], columns)
        keys, stored = np.array(columns[:words]), dict(zip(self._stored, columns[words:], strict=True))
        counts, *lanes = (stored[index].view(lane.values.dtype) for index, lane in enumerate(self._lanes))
        return Cells(on_all_cores(lambda slot: unpack(keys, slot), list(self._cell_slots)), counts, lanes)

    def fits(self, min_count: int, limit: int) -> bool:
        return self._run(min_count, limit, keep=False) is not None

    def _run(self, min_count: int, limit: int, *, keep: bool) -> list[Array] | None:
        least = self._plan.least.copy()
        least[self._plan.layout.keys] = min_count
        plan = self._plan._replace(least=least, keeps_cells=keep)
        tasks = [(-1, 0, 1)]
        firsts = [0, *np.unique(plan.next_dimension)[:-1].tolist()] if plan.max_dimensions else []
        if self._start is not None:
            firsts = firsts[self._start : self._start + 1]
            tasks = [] if firsts else tasks
        for place, level in enumerate(firsts):
            # Most cells lie below the first dimensions, and each part reads all the rows.
            parts = max(1, min(CORES >> place // 2, len(self._rows) // _ROWS_A_PART))
            tasks += [(level, part, parts) for part in range(parts)]
        budget = Budget(len(tasks), limit)

        def run(task: int) -> Array:
            return buc.search(self._rows, plan, *tasks[task], task, budget.spent)

        found = on_all_cores(run, range(len(tasks)), budget=budget)
        return None if budget.exceeded else found


def widest_first(dimensions: Sequence[Sequence[int]], sizes: Sequence[int]) -> list[Sequence[int]]:
    """The order in which to bind dimensions: wide ones prune soonest, and leave the most rows to merge."""
    return sorted(dimensions, key=lambda chain: -max(sizes[level] for level in chain))


def _bits(slots: Array, words: int) -> Array:
    """The key in which all of `slots` are full."""
    key = np.zeros(words, np.int64)
    np.bitwise_or.at(key, slots["word"], slots["mask"] << slots["shift"])
    return key


def _sorted_rows(columns: Sequence[Array], order: Array) -> Array:
    return np.stack([column.view(np.int64) for column in columns], axis=1).take(order, axis=0)
