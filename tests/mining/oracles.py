"""Patterns by brute force, straight from their definitions."""

from fractions import Fraction
from itertools import combinations, pairwise
from math import inf

import pyarrow as pa


def lines_of(baskets):
    """A (basket, item) table, in which an empty basket is a line without an item."""
    rows = [(number, item) for number, basket in enumerate(baskets) for item in basket or [None]]
    return pa.table({"basket": [row[0] for row in rows], "item": [row[1] for row in rows]})


def subsets(items, least=1):
    items = sorted(items)
    return [
        frozenset(chosen) for size in range(least, len(items) + 1) for chosen in combinations(items, size)
    ]


def count_all(baskets):
    counts = {}
    for basket in baskets:
        for itemset in subsets(set(basket)):
            counts[itemset] = counts.get(itemset, 0) + 1
    return counts


def itemsets(baskets, min_count, kind="frequent", min_size=1, max_size=None, require=(), exclude=()):
    counts = count_all([set(basket) - set(exclude) for basket in baskets])
    frequent = {itemset: count for itemset, count in counts.items() if count >= min_count}
    items = set().union(*frequent)

    def is_of_kind(itemset, count):
        larger = [frequent.get(itemset | {item}) for item in items - itemset]
        return {"frequent": True, "closed": count not in larger, "maximal": not any(larger)}[kind]

    return {
        itemset: count
        for itemset, count in frequent.items()
        if min_size <= len(itemset) <= (max_size or len(itemset))
        and itemset >= set(require)
        and is_of_kind(itemset, count)
    }


def rules(
    baskets,
    min_count,
    min_confidence,
    min_lift=0,
    max_consequent=1,
    antecedent=(),
    consequent=(),
    prune_redundant=False,
    **limits,
):
    counts = count_all(baskets)
    found = {}
    for whole, count in itemsets(baskets, min_count, **limits).items():
        for right in subsets(whole)[:-1]:
            left = whole - right
            confidence = Fraction(count, counts[left])
            general = (Fraction(counts[part | right], counts[part]) for part in subsets(left)[:-1])
            if (
                len(right) <= max_consequent
                and confidence >= Fraction(str(min_confidence))
                and confidence * len(baskets) / counts[right] >= Fraction(str(min_lift))
                and (not antecedent or left & set(antecedent))
                and (not consequent or right <= set(consequent))
                and not (prune_redundant and any(other >= confidence for other in general))
            ):
                found[left, right] = (count, counts[left], counts[right])
    return found


def as_counts(result):
    """An itemsets result as a mapping, checking that it has each itemset once."""
    rows = result.to_arrow().to_pylist()
    counts = {frozenset(row["items"]): row["count"] for row in rows}
    assert len(counts) == len(rows)
    return counts


def as_rules(result):
    rows = result.to_arrow().to_pylist()
    found = {(frozenset(row["antecedent"]), frozenset(row["consequent"])): row for row in rows}
    assert len(found) == len(rows)
    return found


def sequences(histories, min_count, min_gap=None, max_gap=None, max_span=None, max_size=None):
    """Each history maps times to items. Every way of picking items from events in reach is tried."""
    counts = {}
    for history in histories:
        cells = sorted((time, item) for time, items in history.items() for item in set(items))
        held = set()
        for picked in map(sorted, subsets(cells)):
            times = sorted({time for time, _ in picked})
            gaps = [later - earlier for earlier, later in pairwise(times)]
            if (
                len(picked) <= (max_size or len(picked))
                and all((min_gap or 0) <= gap <= (inf if max_gap is None else max_gap) for gap in gaps)
                and sum(gaps) <= (inf if max_span is None else max_span)
            ):
                held.add(tuple(tuple(item for at, item in picked if at == time) for time in times))
        for pattern in held:
            counts[pattern] = counts.get(pattern, 0) + 1
    return {pattern: count for pattern, count in counts.items() if count >= min_count}


def as_sequences(result):
    rows = result.to_arrow().to_pylist()
    counts = {tuple(map(tuple, row["sequence"])): row["count"] for row in rows}
    assert len(counts) == len(rows)
    return counts
