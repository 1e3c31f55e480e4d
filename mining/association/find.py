"""From baskets to rules: find the itemsets that the constraints allow, split them, and sift the rules."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from starlode.mining.association.explained import explained_by_ancestors
from starlode.mining.association.generate import Constraints, generate
from starlode.mining.association.ruleset import P_VALUE, RuleSet
from starlode.mining.frequent.apriori import Apriori, StoredBaskets
from starlode.mining.frequent.find import Finder
from starlode.mining.frequent.log import Itemsets
from starlode.mining.frequent.market import AnyBaskets, finder_for
from starlode.mining.frequent.request import Kind, Request
from starlode.mining.kernels import Array
from starlode.mining.lists import distinct
from starlode.mining.spark.baskets import count_anywhere
from starlode.warehouse.text import counted

_MOST_ANCHORS = 32  # each costs a pass over the baskets


@dataclass(frozen=True)
class RuleFinder:
    """Answers one request for rules, at any threshold."""

    baskets: AnyBaskets
    constraints: Constraints
    max_size: int
    excluded: Array  # for each item
    max_p: float | None
    keep_explained: bool

    def fits(self, min_count: int, limit: int) -> bool:
        return self._generate(min_count, limit) is not None

    def find(self, min_count: int, limit: int) -> RuleSet | None:
        """The rules, or None if they or the itemsets that they come from pass `limit`."""
        generated = self._generate(min_count, limit)
        if generated is None:
            return None
        itemsets, rules = generated
        catalogue = self.baskets.catalogue
        found = RuleSet(rules, itemsets.items, self.baskets.total, catalogue, self.constraints.max_consequent)
        if self.max_p is not None:
            found = found.take(np.flatnonzero(found.measure(P_VALUE) <= self.max_p))
        if catalogue.has_hierarchy and not self.keep_explained:
            explained = explained_by_ancestors(found, itemsets)
            if explained.any():
                note = f"Left out {counted(int(explained.sum()), 'rule')} that an ancestor's rule explains"
                found = replace(
                    found.take(np.flatnonzero(~explained)), notes=(f"{note} (--keep-explained).",)
                )
        return found

    def _generate(self, min_count: int, limit: int) -> tuple[Itemsets, Array] | None:
        parts: list[Itemsets] = []
        for finder in self._finders:
            part = finder.find(min_count, limit - sum(len(part.counts) for part in parts))
            if part is None:
                return None
            parts.append(part)
        itemsets = parts[0] if len(parts) == 1 else Itemsets.joined(parts)
        wholes = len(itemsets.counts)
        if self._anchors is not None:
            itemsets = Itemsets.joined([itemsets, self._without_anchors(itemsets)])
        rules = generate(itemsets, wholes, self.constraints._replace(total=self.baskets.total), limit)
        return None if rules is None else (itemsets, rules)

    @cached_property
    def _anchors(self) -> Array | None:
        """A few items of which every rule holds one, so that only their baskets need be searched."""
        if isinstance(self.baskets, StoredBaskets):
            return None
        counts, constraints = self.baskets.counts, self.constraints
        choices = [np.array([item]) for item in np.flatnonzero(constraints.required)]
        choices += [
            np.flatnonzero(side)
            for side in (constraints.antecedent, constraints.consequent)
            if not side.all()
        ]
        few = [
            items for items in choices if 0 < len(items) <= _MOST_ANCHORS and not self.excluded[items].any()
        ]
        return min(few, key=lambda items: counts[items].sum(), default=None)

    @cached_property
    def _finders(self) -> list[Finder | Apriori]:
        """With anchors, one for the itemsets that hold each anchor and none before it."""
        request = Request(Kind.FREQUENT, 1, self.max_size, np.empty(0, np.int32), self.excluded)
        if self._anchors is None:
            return [finder_for(self.baskets, request)]
        finders = []
        for place, anchor in enumerate(self._anchors):
            excluded = self.excluded.copy()
            excluded[self._anchors[:place]] = True
            anchored = replace(request, required=np.array([anchor], np.int32), excluded=excluded)
            finders.append(finder_for(self.baskets, anchored))
        return finders

    def _without_anchors(self, itemsets: Itemsets) -> Itemsets:
        """The subsets that an anchored search passes over, counted in all the baskets."""
        assert not isinstance(self.baskets, StoredBaskets) and self._anchors is not None
        rest = itemsets.items.keep(~np.isin(itemsets.items.values, self._anchors))
        subsets, _ = distinct(rest.take(np.flatnonzero(rest.sizes)))
        return Itemsets(subsets, count_anywhere(self.baskets, subsets))
