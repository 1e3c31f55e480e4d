"""The same rules in each member of a level, and where they differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from starlode.mining.association.generate import RULE
from starlode.mining.association.measures import Counts, column, fisher
from starlode.mining.association.ruleset import RuleSet
from starlode.mining.frequent.market import Market
from starlode.mining.inputs.baskets import Baskets
from starlode.mining.inputs.catalogue import Catalogue, Members
from starlode.mining.inputs.items import Coded, number_members
from starlode.mining.inputs.lines import Level
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists, concatenate, distinct, group
from starlode.mining.ranking import largest_first
from starlode.mining.spark.baskets import Choice, Part, SpreadBaskets, count_anywhere
from starlode.warehouse.errors import UsageError

_MOST_MEMBERS = 1000


@dataclass(frozen=True)
class Segments:
    """The baskets of each member of a level."""

    level: Level
    names: pa.Array
    places: list[Array]  # of each member's baskets among all, if those are in memory
    baskets: Sequence[Baskets | SpreadBaskets]

    @classmethod
    def of(cls, market: Market, level: Level) -> "Segments":
        """Each basket must lie within one member."""
        if isinstance(market.baskets, SpreadBaskets):
            return cls._on_cluster(market.baskets, level)
        baskets, coded = market.in_memory("--per")
        rows = _of_each_basket(coded, level)
        names, members = _in_order(_distinct(rows, level), level)
        grouped = _by_member(rows, members, level)
        places = [grouped.at(member) for member in range(len(members))]
        return cls(level, names, places, [baskets.take(own) for own in places])

    @classmethod
    def _on_cluster(cls, baskets: SpreadBaskets, level: Level) -> "Segments":
        found = baskets.parts.merge(
            lambda part: _distinct(_of_each_basket(part.lines, level), level),
            lambda tables: _distinct(pa.concat_tables(tables), level),
        )
        names, members = _in_order(found, level)

        def pick(member: int, part: Part) -> Array:
            return _by_member(_of_each_basket(part.lines, level), members, level).at(member)

        choices = (Choice(partial(pick, member)) for member in range(len(members)))
        return cls(level, names, [], [baskets.only(choice) for choice in choices])


def _of_each_basket(coded: Coded, level: Level) -> pa.Table:
    return coded.table.select(level.columns).take(coded.groups.firsts)


def _distinct(rows: pa.Table, level: Level) -> pa.Table:
    members = number_members(rows, [level], len(rows))
    if members.distinct > _MOST_MEMBERS:
        raise UsageError(
            f"{level.name} has more than the {_MOST_MEMBERS:,} members that can be compared.",
            hint="Take a higher level, or choose members with --where.",
            location="--per",
        )
    return rows.take(members.firsts)


def _in_order(members: pa.Table, level: Level) -> tuple[pa.Array, pa.Table]:
    """The names of `members` and their rows, sorted by name."""
    catalogue, _ = Catalogue.of([Members(level, members)])
    return catalogue.names, catalogue.members[0].table


def _by_member(rows: pa.Table, members: pa.Table, level: Level) -> Lists:
    """For each of `members`, the `rows` that have it."""
    both = pa.concat_tables([members, rows])  # numbered as they first appear, so each member by its place
    codes = number_members(both, [level], len(both)).rows[len(members) :]
    return group(codes, np.arange(len(rows), dtype=np.int32), len(members))


@dataclass(frozen=True)
class Comparison:
    """Rules with a row for each member: rule after rule, the one whose confidence varies most first."""

    rows: RuleSet
    segments: Segments
    compared: int  # how many rules these were chosen from

    @classmethod
    def of(cls, united: RuleSet, segments: Segments, top: int | None) -> "Comparison":
        """Count every rule in every segment."""
        members = len(segments.baskets)
        rules = np.repeat(united.rules, members).reshape(len(united), members)
        itemsets = concatenate([united.sides, united.wholes])
        for member, baskets in enumerate(segments.baskets):
            counts = count_anywhere(baskets, itemsets)
            rules["count"][:, member] = counts[united.sides.length :]
            for side in ("antecedent", "consequent"):
                rules[f"{side}_count"][:, member] = counts[united.rules[side]]
        rules = rules[largest_first(_chi_squared(rules["count"], rules["antecedent_count"]))[:top]]
        totals = np.tile(np.array([baskets.total for baskets in segments.baskets], np.int64), len(rules))
        return cls(replace(united, rules=rules.ravel(), total=totals), segments, len(united))

    @property
    def members(self) -> Array:
        """Each row's member."""
        return np.arange(len(self.rows)) % max(1, len(self.segments.baskets))

    def table(self) -> pa.Table:
        own, members = self.rows.counts, max(1, len(self.segments.baskets))
        hits, chances = (np.repeat(part.reshape(-1, members).sum(axis=1), members) for part in own[:2])
        with np.errstate(divide="ignore", invalid="ignore"):
            difference = own.both / own.antecedent - (hits - own.both) / (chances - own.antecedent)
        log_tests = np.full(len(hits), math.log(2 * max(1, self.compared) * members))  # both tails of each
        higher = fisher(Counts(own.both, own.antecedent, hits, chances), log_tests)
        lower = fisher(Counts(own.antecedent - own.both, own.antecedent, chances - hits, chances), log_tests)

        table = self.rows.table().add_column(
            2, self.segments.level.name, self.segments.names.take(self.members)
        )
        table = table.append_column("difference", column(difference))
        return table.append_column("difference_p", column(np.minimum(higher, lower)))


def unite(found: list[RuleSet]) -> RuleSet:
    """Each different rule once, without counts."""
    halves = [part.antecedents for part in found] + [part.consequents for part in found]
    sides, places = distinct(concatenate(halves))
    antecedents, consequents = places.astype(np.int64).reshape(2, -1)
    pairs = np.unique(antecedents * sides.length + consequents)
    rules = np.zeros(len(pairs), RULE)
    rules["antecedent"], rules["consequent"] = np.divmod(pairs, max(1, sides.length))
    return replace(found[0], rules=rules, sides=sides)


def _chi_squared(hits: Array, chances: Array) -> Array:
    """For each rule, how far its confidence in the members is from being the same in all."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = hits.sum(axis=1, keepdims=True) / chances.sum(axis=1, keepdims=True)
        return np.asarray(
            np.nansum((hits - chances * pooled) ** 2 / (chances * pooled * (1 - pooled)), axis=1)
        )
