"""Functional dependencies: the columns that have one value, or nearly, for each value of another.

Testing every pair of columns on every row would take longer than a load. So pairs of rows that agree in
the key are drawn from a sample, and a column in which they differ half as often as chance would have it
is dropped: that never drops a true dependency. The few that remain are counted on all rows.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from starlode.etl.drafting.profile import Profile
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier

_SAMPLE_ROWS = 30_000
_PAIRS = 3_000
_FIRST_PAIRS = 100  # enough to drop most columns of a wide table before the other pairs are compared
_BEYOND_CHANCE = 6.0  # as the logarithm of the odds: about 400 to 1


@dataclass(frozen=True)
class Dependency:
    """How closely one column follows a key."""

    keys: int  # the key's values that are on more than one row
    conflicts: int  # those of them with several values, counting empty as one
    keyless: int  # rows that have a value and no key
    evidence: float  # the logarithm of the odds against so many rows agreeing by chance

    @property
    def is_exact(self) -> bool:
        return self.conflicts == 0

    @property
    def is_likely(self) -> bool:
        return self.evidence >= _BEYOND_CHANCE

    def holds(self, share: float = 1) -> bool:
        """Whether it holds for at least this share of the keys, and not by chance."""
        return self.is_likely and self.conflicts <= (1 - share) * self.keys


class Dependencies:
    """The dependencies among the columns of one relation, found on demand."""

    def __init__(self, connection: Connection, relation: str, profiles: Mapping[str, Profile]) -> None:
        self._connection, self._relation = connection, relation
        self._profiles = {name: values for name, values in profiles.items() if values.distinct}
        self._chances = np.array([1 - v.concentration for v in self._profiles.values()])  # that rows differ
        self._found: dict[str, dict[str, Dependency]] = {}
        self._sample: tuple[npt.NDArray[np.uint64], np.uint64] | None = None

    def of(self, key: str) -> dict[str, Dependency]:
        """The columns that may follow `key`. One that is absent does not."""
        if key not in self._found:
            self._found[key] = self._count(key, self._screen(key)) if key in self._profiles else {}
        return self._found[key]

    def holds(self, key: str, column: str, share: float = 1) -> bool:
        return column in self.of(key) and self.of(key)[column].holds(share)

    def _screen(self, key: str) -> list[str]:
        names, values = list(self._profiles), self._profiles[key]
        if values.distinct == values.filled:
            return []
        hashes, empty = self._hashes()
        keys = hashes[:, names.index(key)]
        order = np.argsort(keys, kind="stable")
        pairs = np.flatnonzero((keys[order[1:]] == keys[order[:-1]]) & (keys[order[1:]] != empty))
        pairs = pairs[:: len(pairs) // _PAIRS + 1]
        ones, others = order[pairs], order[pairs + 1]
        step = len(pairs) // _FIRST_PAIRS + 1
        differing = (hashes[ones[::step]] != hashes[others[::step]]).sum(axis=0)
        left = np.flatnonzero(differing <= np.maximum(40, 0.8 * len(ones[::step]) * self._chances))
        differing = (hashes[np.ix_(ones, left)] != hashes[np.ix_(others, left)]).sum(axis=0)
        return [
            names[at] for at in left[differing <= len(pairs) * self._chances[left] / 2] if names[at] != key
        ]

    def _hashes(self) -> tuple[npt.NDArray[np.uint64], np.uint64]:
        """A repeatable sample of the rows in random order, and the hash that stands for no value."""
        if self._sample is None:
            every = next(iter(self._profiles.values())).rows // _SAMPLE_ROWS + 1
            columns = ", ".join(f"hash({identifier(name)}) AS h{n}" for n, name in enumerate(self._profiles))
            place = "hash(_row * 1009 + _file)"
            found = self._connection.execute(
                f"SELECT {columns} FROM {self._relation} WHERE {place} % {every} = 0 ORDER BY {place}"
            ).fetchnumpy()
            [(empty,)] = self._connection.execute("SELECT hash(NULL)").fetchall()
            self._sample = (
                np.column_stack([np.asarray(column) for column in found.values()]),
                np.uint64(empty),
            )
        return self._sample

    def _count(self, key: str, columns: list[str]) -> dict[str, Dependency]:
        if not columns:
            return {}
        inner = ", ".join(
            f"min(hash({name})) <> max(hash({name})) AS differs_{n}, count({name}) AS filled_{n}"
            for n, name in enumerate(map(identifier, columns))
        )
        outer = ", ".join(
            f"count(*) FILTER (keyed AND differs_{n}), sum(n - 1) FILTER (keyed AND NOT differs_{n}), "
            f"sum(filled_{n}) FILTER (NOT keyed)"
            for n in range(len(columns))
        )
        groups = (
            f"SELECT {identifier(key)} IS NOT NULL AS keyed, count(*) AS n, {inner} FROM {self._relation}"
        )
        [(keys, *counts)] = self._connection.execute(
            f"SELECT count(*) FILTER (keyed AND n > 1), {outer} FROM ({groups} GROUP BY {identifier(key)})"
        ).fetchall()
        found = {}
        for n, name in enumerate(columns):
            conflicts, agreeing, keyless = (count or 0 for count in counts[3 * n : 3 * n + 3])
            evidence = -agreeing * math.log(self._profiles[name].concentration)
            found[name] = Dependency(keys, conflicts, keyless, evidence)
        return found
