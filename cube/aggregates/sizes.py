"""How many rows and bytes an aggregate would have, from cardinalities measured on the fact."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.stored import Grain, State
from starlode.cube.aggregates.summaries import Summary
from starlode.cube.plan import Source
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import Link
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.snapshot import Snapshot

FIXED_ROWS = 300_000  # that DuckDB reads in the time that it takes to plan a query

_SAMPLED_ROWS = 2_000_000
_BYTES_PER_COUNT = 0.5
_BYTES_PER_VALUE = 4.5


class Sizes:
    def __init__(self, draft: Draft, lattice: Lattice, snapshot: Snapshot, states: Sequence[State]) -> None:
        self._draft, self.lattice, self._snapshot = draft, lattice, snapshot
        self._fact = lattice.table.table
        table = snapshot.manifest.tables[self._fact]
        self.fact_rows = table.rows
        self._sample = snapshot.select(self._fact, table.files[:: max(table.rows // _SAMPLED_ROWS, 1)])
        self._state_bytes = sum(
            _BYTES_PER_COUNT if s.function == "count" else _BYTES_PER_VALUE for s in states
        )
        self.known: dict[Grain, float] = {}  # rows, as counted or else as estimated
        self._cells = cache(self._count_cells)
        self.members = self._own_members()
        for link in lattice.table.links.values():
            self.members |= {} if link.bridge else self._members_of(link)

    def rows(self, grain: Grain) -> float:
        if grain not in self.known:
            self.known[grain] = self._estimate(grain)
        return self.known[grain]

    def bytes(self, grain: Grain) -> float:
        """Rows are sorted, so their levels take room only as far as cells are missing."""
        rows = self.rows(grain)
        return rows * (self._state_bytes + 0.5 + math.log2(max(self._cells(grain) / max(rows, 1), 1)) / 4)

    def count(self, grains: Iterable[Grain]) -> None:
        """Measure these grains, in one scan, since their levels may well depend on each other."""
        if wanted := list(grains):
            summary = Summary(self.lattice, Source(table=self._fact, rows=0), self._snapshot.select)
            cells = [", ".join(map(summary.column, self.lattice.columns(grain))) for grain in wanted]
            counts = self._fetch(summary.select([f"approx_count_distinct(hash({cell}))" for cell in cells]))
            self.known |= dict(zip(wanted, counts, strict=True))

    def _estimate(self, grain: Grain) -> float:
        """As if the roles were independent and their members equally common (Cárdenas, 1975).

        Real data is neither, which only makes an aggregate smaller than was thought.
        """
        cells = self._cells(grain)
        return -cells * math.expm1(-self.fact_rows / cells)

    def _count_cells(self, grain: Grain) -> float:
        """The levels of one role have no more combinations than it has members."""
        by_role: dict[str, float] = {}
        for coordinate in self.lattice.finest(grain):
            role = coordinate.link.column if coordinate.link else coordinate.name
            by_role[role] = min(by_role.get(role, 1) * self.members[coordinate.name], self.members[role])
        return math.prod(by_role.values())

    def _own_members(self) -> dict[str, float]:
        """A column that has many values in the sample, such as an order's number, has more in the rest."""
        own = [c.name for c in self.lattice.coordinates.values() if c.link is None or c.link.bridge]
        counts = ", ".join(["count(*)", *(f"approx_count_distinct({identifier(name)})" for name in own)])
        rows, *found = self._fetch(f"SELECT {counts} FROM ({self._sample})")
        scaled = (count * self.fact_rows / rows if count > rows / 20 else count for count in found)
        return dict(zip(own, scaled, strict=True))

    def _members_of(self, link: Link) -> dict[str, float]:
        """Of each level of a role, the members that have facts."""
        dimension = self.lattice.catalog.star.dimensions[link.dimension]
        own = [coordinate for coordinate in self.lattice.coordinates.values() if coordinate.link == link]
        # The files are in order of date, so some of them show most members but not most days.
        facts = self._snapshot.select(self._fact) if dimension.is_calendar else self._sample
        found = self._fetch(
            f"SELECT {', '.join(_count_of(coordinate, own) for coordinate in own)}"
            f" FROM ({self._snapshot.select(dimension.table)})"
            f" WHERE {identifier(dimension.key_column)} IN (SELECT {identifier(link.column)} FROM ({facts}))"
        )
        return {coordinate.name: count for coordinate, count in zip(own, found, strict=True)}

    def _fetch(self, sql: str) -> list[float]:
        return [max(count, 1) for count in self._draft.fetch(sql)[0]]


def _count_of(coordinate: Coordinate, role: Sequence[Coordinate]) -> str:
    path = [other.key.column for other in role if other.key and other.name in coordinate.grain]
    return f"count(DISTINCT hash({identifiers(path)}))" if coordinate.key else "count(*)"
