"""Baskets in memory: the distinct items of each."""

from dataclasses import dataclass

import numpy as np

from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.codes import MISSING
from starlode.mining.inputs.items import Coded
from starlode.mining.kernels import Array, kernel
from starlode.mining.lists import Lists, group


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
        if len(owners) and owners[0] != MISSING and (owners[1:] >= owners[:-1]).all():
            starts, items = np.append(coded.groups.firsts * len(coded.items), len(owners)), codes.copy()
        else:
            starts, items = group(owners, codes, coded.groups.distinct)
        counts = _drop_repeats(starts, items.view(np.int32), len(coded.catalogue))
        return cls(Lists(starts, items[: starts[-1]].view(np.uint32)), counts, coded.catalogue)

    @property
    def total(self) -> int:
        return self.items.length

    def take(self, indices: Array) -> "Baskets":
        items = self.items.take(indices)
        return Baskets(items, np.bincount(items.values, minlength=len(self.counts)), self.catalogue)

    def holding(self, items: Array) -> Array:
        """The baskets that hold all of `items`, which are distinct."""
        wanted = np.zeros(len(self.counts), bool)
        wanted[items] = True
        owners = np.searchsorted(self.items.starts, np.flatnonzero(wanted[self.items.values]), "right") - 1
        return np.flatnonzero(np.bincount(owners, minlength=self.total) == len(items))


@kernel
def _drop_repeats(starts: Array, items: Array, distinct: int) -> Array:
    """Keep each known item once in each basket, in place, and count the baskets that hold each."""
    counts = np.zeros(distinct, np.int64)
    seen_in = np.zeros(distinct, np.int32)
    kept = start = 0
    for basket in range(1, len(starts)):
        for index in range(start, starts[basket]):
            item = items[np.uint64(index)]
            if item != MISSING and seen_in[np.uint32(item)] != basket:
                seen_in[np.uint32(item)] = basket
                counts[np.uint32(item)] += 1
                items[np.uint64(kept)] = item
                kept += 1
        start, starts[basket] = starts[basket], kept
    return counts
