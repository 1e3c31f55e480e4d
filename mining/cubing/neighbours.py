"""Pairs of neighbouring cells whose values are far apart, found without comparing every pair.

Cells that differ in one level form a family: the siblings, and the parent in which that level is
rolled up. With a family sorted by value, the siblings far above any one of them are a run at its end.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starlode.mining.cubing.packing import pack, slots_for
from starlode.mining.kernels import Array

PARENT, SIBLING = "parent", "sibling"

_ROUNDING = 1e-12  # so that 0.3 is three times 0.1


class Pairs(NamedTuple):
    """The cell comes after a sibling in the order of their members."""

    cells: Array
    neighbours: Array
    levels: Array  # in which they differ


@dataclass(frozen=True)
class _Families:
    """The cells whose finest member in one dimension is of `level`, by family and then by value."""

    level: int
    cells: Array
    families: Array
    parents: Array  # of each of `cells`; -1 where it is not among the cells


class Neighbours:
    """`codes` are those of `Cells`, and a cell whose value is not finite has no neighbours."""

    def __init__(
        self,
        codes: Sequence[Array],
        dimensions: Sequence[Sequence[int]],
        values: Array,
        kinds: Collection[str],
    ) -> None:
        self._values, self._kinds = values, kinds
        self._families = list(_families(codes, dimensions, values))

    def count(self, ratio: float) -> int:
        return sum(
            len(self._far_from_parent(families, ratio)) + int(self._far_siblings(families, ratio)[1].sum())
            for families in self._families
        )

    def pairs(self, ratio: float, top: int | None = None) -> Pairs:
        """Those where one value is `ratio` times the other or more, or signs differ; sharpest first."""
        found = []
        for families in self._families:
            children = self._far_from_parent(families, ratio)
            firsts, sizes = self._far_siblings(families, ratio)
            low = np.repeat(families.cells, sizes)
            high = families.cells[np.arange(len(low)) + np.repeat(firsts - (sizes.cumsum() - sizes), sizes)]
            cells = np.concatenate([families.cells[children], np.maximum(low, high)])
            neighbours = np.concatenate([families.parents[children], np.minimum(low, high)])
            found.append((cells, neighbours, np.full(len(cells), families.level)))
        cells, neighbours, levels = map(np.concatenate, zip(*found, strict=True))
        ours, theirs = self._values[cells], self._values[neighbours]
        sharpness = np.abs(ours - theirs) / np.maximum(np.abs(ours), np.abs(theirs))
        order = np.lexsort((neighbours, cells, -sharpness))[:top]
        return Pairs(cells[order], neighbours[order], levels[order])

    def _far_from_parent(self, families: _Families, ratio: float) -> Array:
        """Places in `families`."""
        ours, theirs = self._values[families.cells], self._values[families.parents]
        far = np.maximum(ours, theirs) >= _far_above(np.minimum(ours, theirs), ratio)
        return np.flatnonzero(far & (families.parents >= 0) & (PARENT in self._kinds))

    def _far_siblings(self, families: _Families, ratio: float) -> tuple[Array, Array]:
        """For each cell, where the run of siblings far above it starts, and its length."""
        values = self._values[families.cells]
        # Complex numbers sort by their real part and then by the other.
        ordered, wanted = (
            np.stack([families.families, v], 1).view(complex).ravel()
            for v in (values, _far_above(values, ratio))
        )
        firsts = np.searchsorted(ordered, wanted)
        ends = np.searchsorted(families.families, families.families, side="right")
        return firsts, (ends - firsts) * (SIBLING in self._kinds)


def _far_above(values: Array, ratio: float) -> Array:
    """The least value that is far above each."""
    factor = ratio * (1 - _ROUNDING)
    return np.maximum(np.where(values > 0, values * factor, values / factor), np.nextafter(values, np.inf))


def _families(
    codes: Sequence[Array], dimensions: Sequence[Sequence[int]], values: Array
) -> Iterator[_Families]:
    slots = slots_for([int(column.max(initial=0)) + 2 for column in codes])
    by_value = np.flatnonzero(np.isfinite(values))
    by_value = by_value[np.argsort(values[by_value])]
    keys = pack([column[by_value] + 1 for column in codes], slots, len(by_value))
    for chain in dimensions:
        for level, finer in zip(chain, [*chain[1:], None], strict=True):
            wanted = slice(None) if finer is None else codes[finer][by_value] < 0
            rest = keys[:, wanted].copy()
            word, shift, mask = slots[level].tolist()
            rest[word] &= ~(mask << shift)
            order = np.lexsort(rest[::-1])
            cells, rest = by_value[wanted][order], rest[:, order]
            families = np.cumsum((np.diff(rest, prepend=-1) != 0).any(axis=0))
            is_parent = codes[level][cells] < 0
            parents = np.full(len(cells) + 1, -1)
            parents[families[is_parent]] = cells[is_parent]
            yield _Families(level, cells[~is_parent], families[~is_parent], parents[families[~is_parent]])
