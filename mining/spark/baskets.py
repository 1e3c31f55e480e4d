"""Baskets on a cluster. Each part has all the lines of some baskets, held as one machine would hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.mining.holders import count_holders
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.inputs.catalogue import Catalogue
from starlode.mining.inputs.items import MAX_LINES, Coded, ItemLines
from starlode.mining.inputs.lines import Level, Query
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists
from starlode.mining.spark.parts import Parts, Workers
from starlode.warehouse.errors import UsageError
from starlode.warehouse.quoting import identifier


class Part(NamedTuple):
    baskets: Baskets
    coded: Coded | None  # only if the lines have more than baskets and items

    @property
    def lines(self) -> Coded:
        assert self.coded is not None
        return self.coded


@dataclass(frozen=True)
class Choice:
    """Some of each part's baskets: those that `pick` gives and that hold the `required` items."""

    pick: Callable[[Part], Array] | None = None
    required: Array | None = None

    def places(self, part: Part) -> Array:
        places = np.arange(part.baskets.total) if self.pick is None else self.pick(part)
        if self.required is None:
            return places
        return np.intersect1d(places, part.baskets.holding(self.required), assume_unique=True)

    def baskets(self, part: Part) -> Baskets:
        every = self.pick is None and self.required is None
        return part.baskets if every else part.baskets.take(self.places(part))


class _Tally(NamedTuple):
    total: int
    counts: Array
    missing: Array  # lines that lack their basket, and then each level's item
    together: pa.Table  # the codes that stand in one line, if levels form a hierarchy


@dataclass(frozen=True)
class SpreadBaskets:
    """The driver knows only how many baskets there are, and how many hold each item."""

    parts: Parts[Part]
    choice: Choice
    total: int
    counts: Array
    catalogue: Catalogue

    @classmethod
    def read(cls, lines: ItemLines, workers: Workers) -> tuple["SpreadBaskets", tuple[str, ...]]:
        """The baskets, and the notes on them."""
        catalogue, query = lines.in_sql
        groups, codes, keeps_lines = lines.groups, lines.code_columns, bool(lines.others)

        def build(table: pa.Table) -> tuple[Part, _Tally]:
            coded = Coded.of(table, groups, codes, catalogue)
            baskets = Baskets.of(coded)
            together = _distinct(table.select(codes).slice(0, None if catalogue.has_hierarchy else 0))
            tally = _Tally(baskets.total, baskets.counts, np.array(coded.missing), together)
            return Part(baskets, coded if keeps_lines else None), tally

        built = workers.split(query, build, _routes(query, groups, codes[0]))
        tally = built.merge(lambda part: part[1], _add_tallies)
        if tally.total > MAX_LINES:
            raise UsageError(f"More than {MAX_LINES:,} baskets cannot be mined.", hint="Use --where.")
        columns = [column.to_numpy() for column in tally.together.columns]
        whole = catalogue.with_ancestors(columns) if catalogue.has_hierarchy else catalogue
        spread = cls(built.seen_as(lambda part: part[0]), Choice(), tally.total, tally.counts, whole)
        return spread, lines.notes(tally.missing.tolist())

    def only(self, choice: Choice) -> "SpreadBaskets":
        """The baskets of another choice."""
        chosen = replace(self, choice=choice)
        counted = chosen.add_up(lambda baskets: np.append(baskets.counts, baskets.total))
        return replace(chosen, total=int(counted[-1]), counts=counted[:-1])

    def with_all(self, items: Array) -> "SpreadBaskets":
        """The baskets that hold all of `items`."""
        return self.only(replace(self.choice, required=items))

    @property
    def chosen(self) -> Parts[Baskets]:
        return self.parts.seen_as(self.choice.baskets)

    def add_up(self, count: Callable[[Baskets], Array]) -> Array:
        """The sum over all parts of something that is counted in baskets."""
        return self.chosen.merge(count, lambda counts: np.sum(counts, axis=0))


def count_anywhere(baskets: Baskets | SpreadBaskets, itemsets: Lists) -> Array:
    """As `count_holders`, wherever the baskets are."""
    if isinstance(baskets, SpreadBaskets):
        return baskets.add_up(lambda part: count_holders(part, itemsets))
    return count_holders(baskets, itemsets)


def _routes(query: Query, groups: Sequence[Level], item: str) -> list[str]:
    """SQL that is the same for all the lines of a basket. Lines without one are scattered, as many may be."""
    if not groups:
        return []
    columns = dict.fromkeys(column for level in groups for column in level.identity)
    known = " AND ".join(map(query.is_known, groups))
    routes = [f"CASE WHEN {query.has_value(column)} THEN {identifier(column)} END" for column in columns]
    return [*routes, f"CASE WHEN NOT ({known}) THEN {item} END"]


def _add_tallies(tallies: list[_Tally]) -> _Tally:
    totals, counts, missing, together = zip(*tallies, strict=True)
    return _Tally(sum(totals), np.sum(counts, 0), np.sum(missing, 0), _distinct(pa.concat_tables(together)))


def _distinct(table: pa.Table) -> pa.Table:
    return table.group_by(table.column_names).aggregate([])
