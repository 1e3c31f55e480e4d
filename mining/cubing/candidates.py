"""The cells that no bound rules out, each with its merged states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from starlode.cube.bound import Leaf
from starlode.mining.cubing.bounds import Bound, bounding_lane
from starlode.mining.cubing.lanes import Carried, carry
from starlode.mining.cubing.members import number_members
from starlode.mining.cubing.question import Axis
from starlode.mining.cubing.search import Lane, Search
from starlode.mining.cubing.states import DISTINCT, FACTS, State, States
from starlode.mining.kernels import Array, on_all_cores

_ROWS_WORTH_A_THREAD = 50_000


@dataclass(frozen=True)
class Outline:
    """All that the search needs of a question. It can be sent to another process."""

    axes: tuple[Axis, ...]
    dimensions: Sequence[Sequence[int]]
    count: Leaf
    states: States
    bounds: tuple[Bound, ...]
    closed: bool
    max_dimensions: int | None


class Candidates(NamedTuple):
    codes: list[Array]  # for each axis, the row of its `members`; -1 where it is rolled up
    members: list[pa.Table]
    states: pa.Table


class Sieve:
    """Finds the candidates among rows in memory, at any threshold. `start` is as for `Search`."""

    def __init__(self, outline: Outline, rows: pa.Table, start: int | None = None) -> None:
        counts = rows[FACTS.name].to_numpy()
        self.facts = int(counts.sum())
        alone = len(rows) < _ROWS_WORTH_A_THREAD
        numbered = on_all_cores(lambda axis: number_members(axis, rows), outline.axes, alone=alone)
        levels, self._members = zip(*numbered, strict=True)
        self._carried = {
            state: carry(state.merge, rows[state.name]) for state in outline.states.types if state != FACTS
        }
        self._least, bounding = _apply_bounds(outline, rows, self._carried)
        self._search = Search(
            levels,
            outline.dimensions,
            counts,
            [*(lane for state in self._carried.values() for lane in state.lanes), *bounding],
            closed=outline.closed,
            max_dimensions=outline.max_dimensions,
            start=start,
        )

    def find(self, min_count: int, limit: int) -> Candidates | None:
        """None if there are more than `limit`."""
        cells = self._search.cells(max(min_count, self._least), limit)
        if cells is None:
            return None
        merged, totals = {FACTS.name: pa.array(cells.counts)}, iter(cells.lanes)
        for state, own in self._carried.items():
            merged[state.name] = own.restore([next(totals) for _ in own.lanes])
        return Candidates(cells.codes, list(self._members), pa.table(merged))

    def fits(self, min_count: int, limit: int) -> bool:
        return self._search.fits(max(min_count, self._least), limit)


def _apply_bounds(
    outline: Outline, rows: pa.Table, carried: Mapping[State, Carried]
) -> tuple[int, list[Lane]]:
    """The least count that the bounds admit, and lanes for the other bounds.

    A distinct count is its own bound, which is set on its lane in `carried`.
    """
    least, lanes = 1, []
    for bound in outline.bounds:
        if bound.leaf == outline.count:
            least = max(least, bound.least_count)
        elif bound.leaf.function == DISTINCT:
            own = carried[outline.states.of[bound.leaf][0]].lanes
            own[0] = replace(own[0], least=max(own[0].least, bound.least_count))
        elif lane := bounding_lane(bound, outline.states, rows):
            lanes.append(lane)
    return least, lanes
