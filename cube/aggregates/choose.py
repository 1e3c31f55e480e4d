"""Choosing aggregates greedily, by benefit per byte (Harinarayan, Rajaraman and Ullman, 1996).

A query costs a fixed part and the rows that it reads. The benefit is the fall in the logarithm of
that cost: to someone who waits, 20 ms for 200 is worth as much as 200 ms for 2,000.

Building costs time as well as room. An aggregate that no other one holds takes a scan of the fact,
and a load makes only a few, so a scan is charged as if it took room. That favours a few wide
aggregates, and small ones made from those.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from starlode.cube.aggregates.sizes import FIXED_ROWS, Sizes
from starlode.cube.aggregates.stored import Grain
from starlode.cube.aggregates.workload import Workload

MAX_AGGREGATES = 40  # of one fact
MAX_SCANS = 8  # of the fact, by one load

_FACT_COST = 3  # of a fact's row beside an aggregate's: it is read from Parquet, and joined
_LEAST_GAIN = 3  # an aggregate has so many times fewer rows than its fact
_LEAST_BENEFIT = 0.003
_SCAN_PRICES = (1 / 8, 1 / 2, 2, 8)  # in budgets. Which is right depends on whether room or scans run out.
_GROWN = 1500
_TRIES = 16


@dataclass(frozen=True)
class Space:
    """What may be spent on a fact's aggregates, and what is there."""

    budget: float  # in bytes
    declared: Collection[Grain] = ()  # built whatever they cost
    built: Collection[Grain] = ()


def choose(workload: Workload, sizes: Sizes, space: Space) -> list[Grain]:
    """The most useful first."""
    search = _Search(workload, sizes, space)
    return min((search.greedy(price * space.budget) for price in _SCAN_PRICES), key=lambda found: found[0])[1]


class _Search:
    def __init__(self, workload: Workload, sizes: Sizes, space: Space) -> None:
        self._space = space
        self._grains = grains = _candidates(workload, sizes, space)
        names = sorted(frozenset().union(*grains, *workload))
        self._holds = _matrix(grains, names)
        # The pairs of a candidate and a query that it answers: one for which it lacks nothing.
        self._candidate, self._query = np.nonzero((1 - self._holds) @ _matrix(list(workload), names).T == 0)
        self._weights = np.array(list(workload.values()))
        self._costs = np.log(FIXED_ROWS + np.array([sizes.rows(grain) for grain in grains]))
        self._fact_cost = np.log(FIXED_ROWS + _FACT_COST * sizes.fact_rows)
        self._bytes = np.array([sizes.bytes(grain) for grain in grains])
        self._is_built = np.array([grain in space.built for grain in grains], dtype=bool)

    def greedy(self, scan_price: float) -> tuple[float, list[Grain]]:
        """The workload's cost with a choice, and that choice, when a scan is charged as so many bytes."""
        space, room = self._space, self._space.budget
        costs = np.full(len(self._weights), self._fact_cost)
        has_parent = np.zeros(len(self._grains), dtype=bool)
        for index, grain in enumerate(self._grains[: len({*space.declared, *space.built})]):
            has_parent |= self._held_by(index)
            if grain in space.declared:
                self._answer(index, costs)
        chosen: list[Grain] = []
        while len(chosen) < MAX_AGGREGATES:
            falls = np.maximum(costs[self._query] - self._costs[self._candidate], 0)
            benefit = np.bincount(self._candidate, self._weights[self._query] * falls, len(self._grains))
            may_scan = _scans(chosen, space) < MAX_SCANS
            allowed = (benefit >= _LEAST_BENEFIT) & (self._bytes <= room) & (has_parent | may_scan)
            if not allowed.any():
                break
            table_price = space.budget / MAX_AGGREGATES
            price = self._bytes + np.select(
                [self._is_built, has_parent], [table_price / 8, table_price], scan_price
            )
            best = int(np.argmax(np.where(allowed, benefit / price, -1)))
            chosen.append(self._grains[best])
            self._answer(best, costs)
            has_parent |= self._held_by(best)
            room -= self._bytes[best]
        return float(self._weights @ costs), chosen

    def _answer(self, index: int, costs: NDArray[np.float64]) -> None:
        answered = self._query[self._candidate == index]
        costs[answered] = np.minimum(costs[answered], self._costs[index])

    def _held_by(self, index: int) -> NDArray[np.bool_]:
        held: NDArray[np.bool_] = self._holds @ (1 - self._holds[index]) == 0
        return held


def _candidates(workload: Workload, sizes: Sizes, space: Space) -> list[Grain]:
    """The queries' own grains, and wider ones that answer many, grown level by level to a random size."""

    def is_worthwhile(grain: Grain) -> bool:
        return sizes.rows(grain) * _LEAST_GAIN <= sizes.fact_rows and sizes.bytes(grain) <= space.budget

    generator, found = random.Random(0), dict.fromkeys(filter(is_worthwhile, workload))
    use: dict[Grain, float] = defaultdict(float)
    for grain in found:
        for coordinate in sizes.lattice.finest(grain):
            use[coordinate.grain] += workload[grain]
    levels, weights = list(use), list(accumulate(use.values()))
    for _ in range(_GROWN if levels else 0):
        grown, limit = Grain(), sizes.fact_rows / _LEAST_GAIN / 30 ** generator.random()
        for level in generator.choices(levels, cum_weights=weights, k=_TRIES):
            if sizes.rows(wider := grown | level) <= limit:
                found[grown := wider] = None
    return list(dict.fromkeys([*space.declared, *space.built, *filter(is_worthwhile, found)]))


def _matrix(grains: Sequence[Grain], names: Sequence[str]) -> NDArray[np.float32]:
    rows = [[name in grain for name in names] for grain in grains]
    return np.array(rows, dtype=np.float32).reshape(len(grains), len(names))


def _scans(chosen: Sequence[Grain], space: Space) -> int:
    parents = [*chosen, *space.declared, *space.built]
    return sum(grain not in space.built and not any(grain < other for other in parents) for grain in chosen)
