"""Rules from frequent itemsets, by splitting each into an antecedent and a consequent.

Both sides of a rule are frequent, so their counts are in a hash table of the itemsets. An itemset's hash
is the sum of its items' random keys, which makes moving an item across the arrow one subtraction. The keys
are drawn until no two itemsets share a hash, and only itemsets in the table are ever looked up, so a
matching hash is proof.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np

from starlode.mining.frequent.log import Itemsets
from starlode.mining.intrinsics import empty, lowest_bit, zeros
from starlode.mining.kernels import (
    Array,
    Budget,
    allocate,
    exhausted,
    kernel,
    on_all_cores,
    spans,
    step,
    with_room,
)

# The sides are rows of the itemsets.
RULE = np.dtype(
    [
        (name, np.uint32)
        for name in ("antecedent", "consequent", "count", "antecedent_count", "consequent_count")
    ]
)

_SLOT = np.dtype([("hash", np.int64), ("row", np.uint32), ("count", np.uint32)])  # empty while count is 0
_ITEMSETS_A_TASK = 4_000
_RULES_AN_ITEMSET = 8  # for which there is room at first; memory that is never written costs nothing
_ITEMSETS_A_ROUND = 64  # between two looks at the budget


class Constraints(NamedTuple):
    """Which splits are rules."""

    total: int
    min_size: int
    min_confidence: float
    min_lift: float
    max_consequent: int
    prune_redundant: bool
    required: Array  # for each item: must the rule hold it?
    antecedent: Array  # is it one of those of which the antecedent needs at least one?
    consequent: Array  # may it stand in the consequent?


class _Table(NamedTuple):
    keys: Array  # of each item
    slots: Array  # a power of two of them


def generate(itemsets: Itemsets, wholes: int, constraints: Constraints, limit: int) -> Array | None:
    """The rules that split one of the first `wholes` itemsets, or None if there are more than `limit`.

    `itemsets` must hold every subset of those.
    """
    for seed in count():
        keys = np.random.default_rng(seed).integers(-(2**63), 2**63, len(constraints.required))
        table = _Table(keys, allocate(2 << (3 * len(itemsets.counts) // 4).bit_length(), _SLOT, zeroed=True))
        if _fill(table, *itemsets.items, itemsets.counts):
            break
    tasks = spans(wholes, least=_ITEMSETS_A_TASK, most=64)
    budget = Budget(len(tasks), limit)

    def run(task: int) -> Array:
        return _generate(
            table, *itemsets.items, itemsets.counts, constraints, *tasks[task], task, budget.spent
        )

    parts = on_all_cores(run, range(len(tasks)), budget=budget)
    if budget.exceeded:
        return None
    rules = allocate(sum(map(len, parts)), RULE)
    np.concatenate([part.view(np.uint32) for part in parts], out=rules.view(np.uint32))
    return rules


@step
def _slot(slots: Array, hashed: int) -> Any:
    """The slot that holds `hashed`, or else the empty one where it belongs."""
    place = hashed & (len(slots) - 1)
    while slots[np.uint64(place)].hash != hashed and slots[np.uint64(place)].count:
        place = (place + 1) & (len(slots) - 1)
    return slots[np.uint64(place)]


@kernel
def _fill(table: _Table, starts: Array, items: Array, counts: Array) -> bool:
    """Enter the itemsets; false if two have one hash."""
    hashes = zeros(len(counts), np.int64)  # apart from the entering, whose cache misses can then overlap
    for row in range(len(counts)):
        for index in range(starts[row], starts[row + 1]):
            hashes[row] += table.keys[items[np.uint64(index)]]
    for row in range(len(counts)):
        slot = _slot(table.slots, hashes[row])
        if slot.count:
            return False
        slot.hash, slot.row, slot.count = hashes[row], row, counts[row]
    return True


@kernel
def _generate(
    table: _Table,
    starts: Array,
    items: Array,
    counts: Array,
    constraints: Constraints,
    row: int,
    end: int,
    task: int,
    spent: Array,
) -> Array:
    required = 0
    for is_required in constraints.required:
        required += is_required
    picks = empty((2, 64), np.int64)  # an itemset with all its subsets in memory has far fewer items
    rules, found = empty(_RULES_AN_ITEMSET * (end - row) + 1, RULE), 0
    while row < end and (row % _ITEMSETS_A_ROUND or not exhausted(spent)):
        filled = _split(
            table,
            items,
            starts[row],
            starts[row + 1],
            counts[row],
            constraints,
            required,
            picks,
            rules,
            found,
        )
        if filled < 0:
            rules = with_room(rules, len(rules) + 1)
        else:
            row, found = row + 1, filled
        if row % _ITEMSETS_A_ROUND == 0 or row == end:
            spent[task] = found
    return rules[:found]


@step
def _split(
    table: _Table,
    items: Array,
    start: int,
    end: int,
    count: int,
    constraints: Constraints,
    required: int,
    picks: Array,
    rules: Array,
    found: int,
) -> int:
    """Add the rules of the itemset from `start` to `end`, and return how many there now are; -1 without room.

    Consequents grow depth first. Moving an item into one can only lower the confidence, so a consequent
    that fails is not grown.
    """
    antecedent = consequent = wanted = 0
    for index in range(start, end):
        item = np.uint32(items[np.uint64(index)])
        antecedent += table.keys[item]
        wanted += constraints.antecedent[item]
        required -= constraints.required[item]
    if required or end - start < constraints.min_size:
        return found

    depth, index = 0, start
    while index < end or depth:
        if index == end or depth == constraints.max_consequent:
            depth -= 1
            index = picks[0, depth]
            item = np.uint32(items[np.uint64(index)])
            antecedent, consequent = antecedent + table.keys[item], consequent - table.keys[item]
            wanted += constraints.antecedent[item]
            index += 1
            continue
        item = np.uint32(items[np.uint64(index)])
        if constraints.consequent[item] and wanted > constraints.antecedent[item]:
            left = _slot(table.slots, antecedent - table.keys[item])
            if count / left.count >= constraints.min_confidence:
                antecedent, consequent = antecedent - table.keys[item], consequent + table.keys[item]
                wanted -= constraints.antecedent[item]
                picks[0, depth] = index
                depth += 1
                if found == len(rules):
                    return -1
                right, rule = _slot(table.slots, consequent), rules[found]
                rule.antecedent, rule.antecedent_count = left.row, left.count
                rule.consequent, rule.consequent_count = right.row, right.count
                rule.count = count
                if count * constraints.total / (np.int64(left.count) * right.count) >= constraints.min_lift:
                    found += not (
                        constraints.prune_redundant
                        and _is_redundant(
                            table, items, start, end, picks, depth, antecedent, consequent, rule
                        )
                    )
        index += 1
    return found


@step
def _is_redundant(
    table: _Table,
    items: Array,
    start: int,
    end: int,
    picks: Array,
    depth: int,
    antecedent: int,
    consequent: int,
    rule: Any,
) -> bool:
    """Whether some of the antecedent's items give the same consequent with at least the same confidence."""
    size = picked = 0
    for index in range(start, end):
        if picked < depth and picks[0, picked] == index:
            picked += 1
        else:
            picks[1, size] = -table.keys[items[index]]
            size += 1
    # A Gray code visits every subset by taking out or putting back one item at a time.
    for visit in range(1, 1 << size):
        toggled = lowest_bit(visit)
        antecedent += picks[1, toggled]
        picks[1, toggled] = -picks[1, toggled]
        if visit ^ (visit >> 1) != (1 << size) - 1:
            alone, together = _slot(table.slots, antecedent), _slot(table.slots, antecedent + consequent)
            if np.int64(together.count) * rule.antecedent_count >= np.int64(rule.count) * alone.count:
                return True
    return False
