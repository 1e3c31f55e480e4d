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
MAX_SCANS = 10  # of the fact, by one load, beside that for `_trends`

_FACT_COST = 3  # of a fact's row beside an aggregate's: it is read from Parquet, and joined
_LEAST_GAIN = 3  # an aggregate has so many times fewer rows than its fact
_LEAST_BENEFIT = 0.003
_SCAN_PRICES = (1 / 8, 1 / 2, 4)  # in budgets. Which is right depends on whether room or scans run out.
_WIDE_SHARE = 0.9  # of the budget
_TRENDS_SHARE = 0.005  # of the fact's rows
_GROWN = 1500
_TRIES = 16


@dataclass(frozen=True)
class Space:
    """What may be spent on a fact's aggregates, and what is there."""

    budget: float  # in bytes
    declared: Collection[Grain] = ()  # built whatever they cost
    built: Collection[Grain] = ()


@dataclass(frozen=True)
class _Choice:
    cost: float  # of the workload
    wide: list[int]  # the candidates that are built from the fact, or were before
    narrow: list[int]  # those made from others


def choose(workload: Workload, sizes: Sizes, space: Space) -> list[Grain]:
    """Wide ones first. Each is then given up in turn, in case a better one fits beside the rest."""
    search = _Search(workload, sizes, space)

    def best_from(start: Sequence[int]) -> _Choice:
        choices = (search.greedy(start, price * space.budget) for price in _SCAN_PRICES)
        return min(choices, key=lambda choice: choice.cost)

    best = best_from([])
    for doubted in best.wide:
        other = best_from([index for index in best.wide if index != doubted])
        best = other if other.cost < best.cost else best
    wide, narrow = ([search.grains[index] for index in part] for part in (best.wide, best.narrow))
    return [*wide, *_trends(sizes, [*space.declared, *wide, *narrow]), *narrow]


def _trends(sizes: Sizes, chosen: Collection[Grain]) -> list[Grain]:
    """One small aggregate more, by month and the levels of fewest members that none has by month.

    Each such level is too seldom asked for to win a scan, but a dashboard has one or another of them.
    """
    lattice = sizes.lattice
    if (month := f"{lattice.table.date_role}.month") not in lattice.coordinates:
        return []
    grain = monthly = lattice.grain([month])
    for name in sorted(lattice.coordinates, key=sizes.members.__getitem__):
        level = lattice.coordinates[name]
        is_date = level.link is not None and lattice.catalog.is_calendar(level.link.role)
        is_lacking = not is_date and not any(monthly | level.grain <= other for other in chosen)
        if is_lacking and sizes.rows(grain | level.grain) <= sizes.fact_rows * _TRENDS_SHARE:
            grain |= level.grain
    return [] if grain == monthly else [grain]


class _Search:
    def __init__(self, workload: Workload, sizes: Sizes, space: Space) -> None:
        self._space = space
        self.grains = grains = _candidates(workload, sizes, space)
        names = sorted(frozenset().union(*grains, *workload))
        holds = _matrix(grains, names)
        self._holds = np.packbits(holds.T > 0, axis=0).copy()  # a column for each candidate, a bit for a name
        # The pairs of a candidate and a query that it answers: one for which it lacks nothing.
        self._candidate, self._query = np.nonzero((1 - holds) @ _matrix(list(workload), names).T == 0)
        self._weights = np.array(list(workload.values()))
        self._costs = np.log(FIXED_ROWS + np.array([sizes.rows(grain) for grain in grains]))
        self._fact_cost = np.log(FIXED_ROWS + _FACT_COST * sizes.fact_rows)
        self._bytes = np.array([sizes.bytes(grain) for grain in grains])
        self._is_built = np.array([grain in space.built for grain in grains], dtype=bool)

    def greedy(self, start: Sequence[int], scan_price: float) -> _Choice:
        """The choice that goes on from `start`, when a scan is charged as so many bytes."""
        space, wide, narrow = self._space, list(start), list[int]()
        declared = [self.grains.index(grain) for grain in space.declared]
        costs = np.full(len(self._weights), self._fact_cost)
        has_parent = np.zeros(len(self.grains), dtype=bool)
        for index in (*declared, *wide):
            self._answer(index, costs)
        for index in (*declared, *wide, *np.flatnonzero(self._is_built)):
            has_parent |= self._held_by(index)
        table_price = space.budget / MAX_AGGREGATES
        for chosen, share in (wide, _WIDE_SHARE), (narrow, 1):
            while len(wide) + len(narrow) < MAX_AGGREGATES:
                may_scan = _scans([self.grains[index] for index in wide], space) < MAX_SCANS
                allowed = has_parent if chosen is narrow else self._is_built | (~has_parent & may_scan)
                room = space.budget * share - self._bytes[wide + narrow].sum()
                falls = np.maximum(costs[self._query] - self._costs[self._candidate], 0)
                benefit = np.bincount(self._candidate, self._weights[self._query] * falls, len(self.grains))
                allowed = allowed & (benefit >= _LEAST_BENEFIT) & (self._bytes <= room)
                if not allowed.any():
                    break
                price = self._bytes + np.where(has_parent, table_price, scan_price)
                chosen.append(int(np.argmax(np.where(allowed, benefit / price, -1))))
                self._answer(chosen[-1], costs)
                has_parent |= self._held_by(chosen[-1])
        return _Choice(float(self._weights @ costs), wide, narrow)

    def _answer(self, index: int, costs: NDArray[np.float64]) -> None:
        answered = self._query[self._candidate == index]
        costs[answered] = np.minimum(costs[answered], self._costs[index])

    def _held_by(self, index: int) -> NDArray[np.bool_]:
        return ~np.asarray((self._holds & ~self._holds[:, [index]]).any(axis=0))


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
    places, holds = {name: n for n, name in enumerate(names)}, np.zeros((len(grains), len(names)), np.float32)
    for row, grain in zip(holds, grains, strict=True):
        row[[places[name] for name in grain]] = 1
    return holds


def _scans(chosen: Sequence[Grain], space: Space) -> int:
    parents = [*chosen, *space.declared, *space.built]
    return sum(grain not in space.built and not any(grain < other for other in parents) for grain in chosen)
