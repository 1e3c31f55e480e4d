"""Baskets in memory: the distinct items of each."""

from dataclasses import dataclass

import numpy as np

from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.codes import MISSING
from starlode.mining.inputs.items import Coded
from starlode.mining.intrinsics import zeros
from starlode.mining.kernels import CORES, Array, allocate, kernel, on_all_cores, spans
from starlode.mining.lists import Lists, group

_LINES_WORTH_A_THREAD = 100_000


@dataclass(frozen=True)
class Baskets:
    """A basket may be empty, and still counts towards the total that support is a share of."""

    items: Lists
    counts: Array  # for each item of the catalogue, the baskets that hold it
    catalogue: Catalogue

    @classmethod
    def of(cls, coded: Coded) -> "Baskets":
        owners, codes = coded.groups.rows, coded.items[0]
        if len(coded.items) > 1:
            owners, codes = owners.repeat(len(coded.items)), np.column_stack(coded.items).ravel()
        if len(owners) and owners[0] != MISSING and (owners[1:] >= owners[:-1]).all():  # as most exports are
            starts, items = np.append(coded.groups.firsts * len(coded.items), len(owners)), codes
        else:
            starts, items = group(owners, codes, coded.groups.distinct)
        return cls(*_without_repeats(starts, items.view(np.int32), len(coded.catalogue)), coded.catalogue)

    @property
    def total(self) -> int:
        return self.items.length

    def take(self, indices: Array) -> "Baskets":
        items = self.items.take(indices)
        return Baskets(items, np.bincount(items.values, minlength=len(self.counts)), self.catalogue)

    def with_all(self, items: Array) -> "Baskets":
        """Only the baskets that hold all of `items`, which are distinct."""
        return self.take(self.holding(items))

    def holding(self, items: Array) -> Array:
        """The baskets that hold all of `items`, which are distinct."""
        wanted = np.zeros(len(self.counts), bool)
        wanted[items] = True
        owners = np.searchsorted(self.items.starts, np.flatnonzero(wanted[self.items.values]), "right") - 1
        return np.flatnonzero(np.bincount(owners, minlength=self.total) == len(items))


def _without_repeats(starts: Array, items: Array, distinct: int) -> tuple[Lists, Array]:
    """Each known item once in each basket, and the number of baskets that hold each."""
    kept = Lists(np.zeros(len(starts), np.int64), allocate(len(items), np.uint32))
    blocks = spans(len(starts) - 1, least=1, most=min(CORES, len(items) // _LINES_WORTH_A_THREAD))

    def run(block: tuple[int, int]) -> Array:
        return _drop_repeats(starts, items, *block, distinct, *kept)

    counts = sum(on_all_cores(run, blocks), np.zeros(distinct, np.int64))
    for first, end in blocks[1:]:  # each block began where it would if no line before it were dropped
        if gap := starts[first] - kept.starts[first]:
            moved = kept.values[starts[first] : kept.starts[end]]
            kept.values[kept.starts[first] :][: len(moved)] = moved
            kept.starts[first + 1 : end + 1] -= gap
    return Lists(kept.starts, kept.values[: kept.starts[-1]]), counts


@kernel
def _drop_repeats(
    starts: Array, items: Array, first: int, end: int, distinct: int, kept_starts: Array, kept: Array
) -> Array:
    counts = zeros(distinct, np.int64)
    seen_in = zeros(distinct, np.int32)
    filled = starts[first]
    for basket in range(first + 1, end + 1):
        for index in range(starts[basket - 1], starts[basket]):
            item = items[np.uint64(index)]
            if item != MISSING and seen_in[np.uint32(item)] != basket:
                seen_in[np.uint32(item)] = basket
                counts[np.uint32(item)] += 1
                kept[np.uint64(filled)] = item
                filled += 1
        kept_starts[basket] = filled
    return counts
