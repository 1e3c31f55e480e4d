"""A set of rules: choosing among them, ranking them and laying them out as a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from starlode.mining.association.measures import FORMULAS, Counts, column, compute, fisher, log_possible_rules
from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.intrinsics import empty
from starlode.mining.kernels import Array, allocate, kernel, on_all_cores, spans
from starlode.mining.lists import Lists, side_by_side
from starlode.mining.ranking import largest_first

P_VALUE = "p_value"
MEASURES = ("count", *FORMULAS, P_VALUE)

_RULES_A_BATCH = 16_384  # so that their counts stay in the processor's cache

T = TypeVar("T")


@dataclass(frozen=True)
class RuleSet:
    rules: Array  # of `generate.RULE`
    sides: Lists
    total: Array | int  # baskets, for all rules or for each
    catalogue: Catalogue
    max_consequent: int
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rules)

    def take(self, indices: Array | slice) -> "RuleSet":
        total = self.total if isinstance(self.total, int) else self.total[indices]
        rules = self.rules[indices] if isinstance(indices, slice) else _take(self.rules, indices)
        return replace(self, rules=rules, total=total)

    @cached_property
    def antecedents(self) -> Lists:
        return self.sides.take(self.rules["antecedent"])

    @cached_property
    def consequents(self) -> Lists:
        return self.sides.take(self.rules["consequent"])

    @property
    def wholes(self) -> Lists:
        """The items of both sides."""
        return side_by_side(self.antecedents, self.consequents)

    @cached_property
    def counts(self) -> Counts:
        columns = allocate(4 * len(self), np.float64).reshape(4, -1)
        for place, name in enumerate(("count", "antecedent_count", "consequent_count")):
            columns[place] = self.rules[name]
        columns[3] = self.total
        return Counts(*columns)

    def measure(self, name: str) -> Array:
        return np.concatenate(
            self._in_batches(
                lambda batch: batch._p_values() if name == P_VALUE else compute(batch.counts)[name]
            )
        )

    def ranked(self, name: str) -> Array:
        """The order in which the best by the measure `name` come first."""
        values = self.measure(name)
        return largest_first(-values if name in (P_VALUE, "imbalance") else values)

    def table(self, order: Array | None = None) -> pa.Table:
        """The rules, or those at `order`, with their names and measures."""

        def lay_out(batch: RuleSet) -> pa.RecordBatch:
            sides = [side.named(self.catalogue.names) for side in (batch.antecedents, batch.consequents)]
            measures = map(column, [*compute(batch.counts).values(), batch._p_values()])
            return pa.record_batch([*sides, *measures], names=["antecedent", "consequent", *MEASURES])

        return pa.Table.from_batches(self._in_batches(lay_out, order))

    def _p_values(self) -> Array:
        sizes = self.antecedents.sizes + self.consequents.sizes
        log_tests = log_possible_rules(len(self.catalogue), int(sizes.max(initial=0)), self.max_consequent)
        return fisher(self.counts, log_tests[sizes])

    def _in_batches(self, work: Callable[["RuleSet"], T], order: Array | None = None) -> Sequence[T]:
        rows = len(self if order is None else order)

        def run(span: tuple[int, int]) -> T:
            return work(self.take(slice(*span) if order is None else order[slice(*span)]))

        return on_all_cores(run, spans(rows, least=_RULES_A_BATCH, most=rows))


@kernel
def _take(rules: Array, indices: Array) -> Array:
    """numpy copies records by a call for each, and holds the GIL meanwhile."""
    taken = empty(len(indices), rules.dtype)
    for row in range(len(indices)):
        taken[row] = rules[indices[row]]
    return taken
