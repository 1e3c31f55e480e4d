"""Which itemsets are asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.kernels import Array
from starlode.mining.thresholds import check_positive
from starlode.warehouse.errors import UsageError

ANY_SIZE = 2**31


class Kind(IntEnum):
    FREQUENT = 0
    CLOSED = 1  # no superset has the same count
    MAXIMAL = 2  # no superset is frequent


@dataclass(frozen=True)
class Request:
    """Excluded items are as if no basket held them. Sizes only choose among the itemsets of a kind."""

    kind: Kind
    min_size: int
    max_size: int
    required: Array  # codes, ascending
    excluded: Array  # for each item, true or false

    @classmethod
    def of(
        cls,
        kind: Kind,
        min_size: int,
        max_size: int,
        require: Iterable[object],
        exclude: Iterable[object],
        catalogue: Catalogue,
    ) -> "Request":
        required, excluded = catalogue.each(require, "--require"), catalogue.mask(exclude, "--exclude")
        for item in required[excluded[required]]:
            raise UsageError(f"{catalogue.names[item].as_py()!r} is both required and excluded.")
        return cls(kind, min_size, max_size, required, excluded)

    def searched(self, catalogue: Catalogue) -> Array:
        """For each item, whether it may join the required ones."""
        searched = ~self.excluded
        searched[self.required] = False
        if self.kind == Kind.FREQUENT and catalogue.has_hierarchy:
            above = catalogue.ancestors[self.required]
            searched[above[above >= 0]] = False
            searched &= ~np.isin(catalogue.ancestors, self.required).any(axis=1)
        return searched


def check_sizes(min_size: int, max_size: int | None) -> tuple[int, int]:
    """The fewest and the most items of a pattern."""
    check_positive(min_size=min_size, max_size=max_size)
    if max_size is not None and max_size < min_size:
        raise UsageError(f"{max_size} is below the least size, which is {min_size}.", location="--max-size")
    return min(int(min_size), ANY_SIZE), min(int(max_size or ANY_SIZE), ANY_SIZE)
