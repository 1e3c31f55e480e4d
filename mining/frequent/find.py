"""Itemsets from baskets in memory, here or on a cluster: rank the items, search, and expand the log."""

from dataclasses import dataclass

import numpy as np

from starlode.mining.frequent.log import Itemsets, Logs, single_entry
from starlode.mining.frequent.node import Goal
from starlode.mining.frequent.ranks import rank
from starlode.mining.frequent.request import Kind, Request
from starlode.mining.frequent.search import deal, search
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.kernels import Array
from starlode.mining.spark.baskets import SpreadBaskets
from starlode.mining.spark.itemsets import search_spread


@dataclass(frozen=True)
class Finder:
    """Answers one request, at any threshold."""

    baskets: Baskets | SpreadBaskets  # those that hold the required items
    request: Request

    @classmethod
    def of(cls, baskets: Baskets | SpreadBaskets, request: Request) -> "Finder":
        return cls(baskets.with_all(request.required) if len(request.required) else baskets, request)

    def fits(self, min_count: int, limit: int) -> bool:
        return self._search(min_count, limit, None) is not None

    def find(self, min_count: int, limit: int, top: int | None = None) -> Itemsets | None:
        """The itemsets or the `top` ones, the most frequent first; None if the search passes `limit`."""
        logs = self._search(min_count, limit, top)
        return None if logs is None else logs.expand(top)

    def _search(self, min_count: int, limit: int, top: int | None) -> Logs | None:
        baskets, request = self.baskets, self.request
        min_count = min(min_count, baskets.total + 1)
        frequent = np.flatnonzero(request.searched(baskets.catalogue) & (baskets.counts >= min_count))
        required = request.required
        ancestors = (
            baskets.catalogue.ancestors if request.kind == Kind.FREQUENT else np.empty((0, 0), np.int32)
        )
        goal = Goal(int(request.kind), min_count, request.min_size, request.max_size, required, ancestors)

        parts: list[tuple[Array, float]] | None = []
        if len(frequent) and len(required) < request.max_size:
            codes = frequent[np.argsort(-baskets.counts[frequent], kind="stable")].astype(np.int32)
            tasks = deal(len(codes), int(baskets.counts[codes].sum()))
            if isinstance(baskets, SpreadBaskets):
                parts = search_spread(baskets, codes, tasks, goal, limit, compact=top is not None)
            else:
                ranked = rank(baskets.items, baskets.counts, codes, whole=request.kind != Kind.FREQUENT)
                parts = search(ranked, tasks, goal, limit, compact=top is not None)
        if parts is None:
            return None
        # The search starts from one item beyond the required ones, so it never meets them alone.
        most = int(baskets.counts[frequent].max(initial=0))
        spoilers = {Kind.FREQUENT: baskets.total + 1, Kind.CLOSED: baskets.total, Kind.MAXIMAL: min_count}
        if len(required) and baskets.total >= min_count and most < spoilers[request.kind]:
            parts, most = [(single_entry(required, baskets.total), 1), *parts], baskets.total
        logs, sizes = [log for log, _ in parts], [size for _, size in parts]
        return Logs(logs, sizes, request.min_size, request.max_size, most, len(baskets.catalogue))
