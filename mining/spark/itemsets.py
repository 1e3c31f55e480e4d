"""The search for itemsets, shared out among workers by first item, as in PFP (Li and others, 2008).

An itemset's first item is its rarest, and all that the search needs for it is the baskets that hold that
item. So each worker gets a group of first items, and those baskets. No itemset is found twice and no count
is added up afterwards. The groups follow the order in which one machine takes the first items, so their
logs, laid end to end, are the log that it would write: even ties come in the same order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starlode.mining.frequent.node import Goal
from starlode.mining.frequent.ranks import rank
from starlode.mining.frequent.request import Kind
from starlode.mining.frequent.search import search
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists, concatenate, transpose
from starlode.mining.spark.baskets import SpreadBaskets

_Log = tuple[Array, float]


class _Group(NamedTuple):
    """The baskets that hold one of a group's first items. Their items are written as ranks."""

    place: int
    baskets: Lists


def search_spread(
    baskets: SpreadBaskets, codes: Array, tasks: list[Array], goal: Goal, limit: int, *, compact: bool
) -> list[_Log] | None:
    """As `search` does, where `codes` lists the frequent items by rank."""
    firsts = np.array_split(np.concatenate(tasks), min(len(codes), baskets.parts.workers.parts()))
    group_of = np.empty(len(codes), np.int32)
    for place, own in enumerate(firsts):
        group_of[own] = place
    whole = goal.kind != Kind.FREQUENT

    def work(group: _Group) -> tuple[float, tuple[int, list[_Log]]] | None:
        held = Lists(group.baskets.starts, codes[group.baskets.values].view(np.uint32))
        ranked = rank(held, np.bincount(held.values, minlength=codes.max() + 1), codes, whole=whole)
        logs = search(ranked, [firsts[group.place]], goal, limit, compact=compact)
        return None if logs is None else (logs[0][1], (group.place, logs))

    groups = baskets.chosen.regroup(lambda part: _deal(part, codes, group_of, whole), _join, len(firsts))
    found = groups.search(work, limit)
    return None if found is None else [log for _, logs in sorted(found) for log in logs]


def _deal(baskets: Baskets, codes: Array, group_of: Array, whole: bool) -> Iterator[tuple[int, _Group]]:
    """Each group's baskets. Unless they are needed `whole`, they end at the group's rarest item in them."""
    ranks = np.full(len(baskets.counts), -1, np.int32)
    ranks[codes] = np.arange(len(codes))
    values = ranks[baskets.items.values]
    ranked = Lists(baskets.items.starts, values.view(np.uint32)).keep(values >= 0)
    holders = transpose(ranked, group_of, int(group_of.max()) + 1)
    for place in np.flatnonzero(holders.sizes).tolist():
        repeated = holders.at(place)  # a basket comes once for each item of the group
        own = ranked.take(repeated[np.append(True, repeated[1:] != repeated[:-1])])
        if not whole:
            rarest = np.maximum.reduceat(own.values * (group_of == place)[own.values], own.starts[:-1])
            own = own.keep(own.values <= rarest.repeat(own.sizes))
        yield place, _Group(place, own)


def _join(pieces: list[_Group]) -> _Group:
    return _Group(pieces[0].place, concatenate([piece.baskets for piece in pieces]))
