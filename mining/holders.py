"""The baskets that hold given itemsets, for counts that no search has at hand.

Itemsets are grouped by their rarest item. The baskets of that item become a bitmap for each other item
of the group, and since those are no rarer, the bitmaps take at most one bit for each line of the input.
"""

import numpy as np

from starlode.mining.inputs.baskets import Baskets
from starlode.mining.intrinsics import lowest_bit, popcount, zeros
from starlode.mining.kernels import Array, kernel, on_all_cores
from starlode.mining.lists import Lists, group, starts_of, transpose

_TASKS = 64


def count_holders(baskets: Baskets, itemsets: Lists) -> Array:
    """For each of `itemsets`, none of them empty, the number of baskets that hold it."""
    return _run(baskets, itemsets, Lists(np.zeros(0, np.int64), np.empty(0, np.uint32)))


def find_holders(baskets: Baskets, itemsets: Lists) -> Lists:
    """For each of `itemsets`, none of them empty, the baskets that hold it."""
    starts = starts_of(count_holders(baskets, itemsets))
    holders = Lists(starts, np.empty(starts[-1], np.uint32))
    _run(baskets, itemsets, holders)
    return holders


def _run(baskets: Baskets, itemsets: Lists, holders: Lists) -> Array:
    counts, items = np.zeros(itemsets.length, np.int64), len(baskets.counts)
    if not itemsets.length:
        return counts
    rarity = baskets.counts[itemsets.values] * items + itemsets.values
    rarest = (np.minimum.reduceat(rarity, itemsets.starts[:-1]) % items).astype(np.int32)
    groups = group(rarest, np.arange(itemsets.length, dtype=np.int32), items)
    occurrences = transpose(baskets.items, np.where(groups.sizes > 0, np.arange(items), -1), items)
    itemsets = Lists(itemsets.starts, itemsets.values.astype(np.uint32))
    on_all_cores(
        lambda task: _intersect(baskets.items, occurrences, groups, itemsets, task, counts, holders),
        range(_TASKS),
    )
    return counts


@kernel
def _intersect(
    baskets: Lists,
    occurrences: Lists,
    groups: Lists,
    itemsets: Lists,
    task: int,
    counts: Array,
    holders: Lists,
) -> None:
    """Fill `counts`, and `holders` if it has room, for one task's share of the groups."""
    numbers = zeros(len(groups.starts), np.int32)  # of each item's bitmap; bitmap 0 takes all others
    for rarest in range(task, len(groups.starts) - 1, _TASKS):
        members = groups.values[groups.starts[rarest] : groups.starts[rarest + 1]]
        rows = occurrences.values[occurrences.starts[rarest] : occurrences.starts[rarest + 1]]
        used = 0
        for itemset in members:
            for index in range(itemsets.starts[itemset], itemsets.starts[itemset + 1]):
                if not numbers[itemsets.values[index]]:
                    used += 1
                    numbers[itemsets.values[index]] = used
        bitmaps = zeros((used + 1, (len(rows) + 63) // 64), np.int64)
        for row in range(len(rows)):
            for index in range(baskets.starts[rows[row]], baskets.starts[rows[row] + 1]):
                bitmaps[numbers[baskets.values[index]], row >> 6] |= 1 << (row & 63)

        for itemset in members:
            for word in range(bitmaps.shape[1]):
                bits = -1
                for index in range(itemsets.starts[itemset], itemsets.starts[itemset + 1]):
                    bits &= bitmaps[numbers[itemsets.values[index]], word]
                while bits and len(holders.starts):
                    holders.values[holders.starts[itemset] + counts[itemset]] = rows[
                        64 * word + lowest_bit(bits)
                    ]
                    counts[itemset] += 1
                    bits &= bits - 1
                counts[itemset] += popcount(bits)
        for itemset in members:
            for index in range(itemsets.starts[itemset], itemsets.starts[itemset + 1]):
                numbers[itemsets.values[index]] = 0
