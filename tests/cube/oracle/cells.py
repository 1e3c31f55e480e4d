"""A cell, and the fact rows that meet its conditions."""

import itertools
from collections import defaultdict
from functools import cache

from tests.cube.oracle import questions as q
from tests.cube.oracle.levels import LABELLED, role_of
from tests.cube.oracle.rows import place


@q.value
class OneOf:
    """The condition that `keep` comes to; negated, that of the Other row."""

    levels: tuple
    members: frozenset
    negated: bool = False

    def within(self, members):
        """What it says of the other levels, given a cell's members."""
        fixed = dict(members)
        rows = [dict(zip(self.levels, one, strict=True)) for one in self.members]
        rows = [row for row in rows if all(fixed.get(level, one) == one for level, one in row.items())]
        levels = tuple(level for level in self.levels if level not in fixed)
        return OneOf(levels, frozenset(tuple(row[level] for level in levels) for row in rows), self.negated)


@q.value
class Cell:
    members: tuple  # of (level, member)
    conditions: tuple
    left_out: OneOf | None = None  # of an Other row

    @property
    def levels(self):
        return tuple(level for level, _ in self.members)

    def only(self, levels):
        """The total that keeps just `levels`."""
        return Cell(tuple(pair for pair in self.members if pair[0] in levels), self.conditions)

    def cut(self, levels, members):
        return Cell(self.members + tuple(zip(levels, members, strict=True)), self.conditions, self.left_out)


def levels_of(condition):
    match condition:
        case q.Among(level) | q.Between(level):
            return (level,)
        case q.Either(pairs):
            return tuple(level for level, _ in pairs)
        case OneOf(levels):
            return levels
        case q.Under():
            return ("employee",)
    return ("sales.channel",)


def roles_of(condition):
    return set(map(role_of, levels_of(condition)))


class Rows:
    def __init__(self, facts):
        self.facts = facts
        self.grouped = cache(self._grouped)

    def holds(self, condition, members, values=None):
        match condition:
            case q.Among(level, listed, negated):
                return ((members[level][1] if level in LABELLED else members[level]) in listed) != negated
            case q.Between(level, low, high):
                own = place(level, members[level])
                is_after = low is None or place(level, low) <= own
                return members[level] is not None and is_after and (high is None or own <= place(level, high))
            case q.Either(pairs):
                return any(members[level] == member for level, member in pairs)
            case OneOf(levels, listed, negated):
                return (tuple(members[level] for level in levels) in listed) != negated
            case q.Under(boss):
                return boss in self.facts.bosses(members["employee"][1])
            case q.Above(column, bound):
                return values[column] > bound
            case q.Online():
                return members["sales.channel"] == "web"
        raise TypeError(condition)

    def _grouped(self, fact, conditions, levels):
        """For each combination of members, its rows, each with the part of its sums that falls there."""
        named = set(map(role_of, levels)).union(*map(roles_of, conditions))
        groups = defaultdict(list)
        for row in self.facts.rows[fact]:
            roles = [role for role in row.links if role in named]
            found = defaultdict(dict)
            for links in itertools.product(*(row.links[role] for role in roles)):
                members = row.members
                for link, _ in links:
                    members = members | link
                if all(self.holds(condition, members, row.values) for condition in conditions):
                    weight = links[roles.index("campaign")][1] if "campaign" in roles else 1
                    found[tuple(members[level] for level in levels)][members.get("campaign")] = weight
            for members, weights in found.items():
                groups[members].append((row, sum(weights.values())))
        return dict(groups)
