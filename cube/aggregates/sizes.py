"""How many rows and bytes an aggregate would have, from cardinalities measured on the fact."""

import math
from collections.abc import Iterable, Mapping, Sequence

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.stored import Grain, State
from starlode.cube.aggregates.summaries import Summary
from starlode.cube.plan import Source
from starlode.warehouse.connection import Connection
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.star.star import Link

FIXED_ROWS = 300_000  # that DuckDB reads in the time that it takes to plan a query

_BYTES_PER_COUNT = 0.5
_BYTES_PER_VALUE = 4.5


class Sizes:
    def __init__(
        self, connection: Connection, lattice: Lattice, tables: Mapping[str, str], states: Sequence[State]
    ) -> None:
        self._connection, self.lattice, self._tables = connection, lattice, tables
        self.fact_rows = lattice.catalog.tables[lattice.table.table].rows
        self._state_bytes = sum(
            _BYTES_PER_COUNT if s.function == "count" else _BYTES_PER_VALUE for s in states
        )
        self.known: dict[Grain, float] = {}  # rows, as counted or else as estimated
        self.members: dict[str, float] = self._own_members()
        for link in lattice.table.links.values():
            self.members |= self._members_of(link)

    def rows(self, grain: Grain) -> float:
        """As if the roles were independent and their members equally common (Cárdenas, 1975).

        Real data is neither, which only makes an aggregate smaller than was thought.
        """
        if grain not in self.known:
            self.known[grain] = self._estimate(grain)
        return self.known[grain]

    def _estimate(self, grain: Grain) -> float:
        by_role: dict[str, float] = {}
        for coordinate in self.lattice.finest(grain):
            role = coordinate.link.column if coordinate.link else coordinate.name
            by_role[role] = min(by_role.get(role, 1) * self.members[coordinate.name], self.members[role])
        cells = math.prod(by_role.values())
        return -cells * math.expm1(-self.fact_rows / cells)

    def bytes(self, grain: Grain) -> float:
        """Rows are sorted, so their levels take room only as far as cells are missing."""
        rows = self.rows(grain)
        cells = math.prod(self.members[coordinate.name] for coordinate in self.lattice.finest(grain))
        return rows * (self._state_bytes + 0.5 + math.log2(max(cells / rows, 1)) / 4)

    def count(self, grains: Iterable[Grain]) -> None:
        """Measure these grains in one scan, since their levels may well depend on each other."""
        wanted = [grain for grain in grains if len(self.lattice.finest(grain)) > 1]
        if wanted:
            summary = Summary(
                self.lattice, Source(table=self.lattice.table.table, rows=self.fact_rows), self._tables
            )
            cells = [", ".join(map(summary.column, self.lattice.columns(grain))) for grain in wanted]
            counts = self._fetch(summary.select([f"approx_count_distinct(hash({cell}))" for cell in cells]))
            self.known |= {
                grain: min(count, self.rows(grain)) for grain, count in zip(wanted, counts, strict=True)
            }

    def _own_members(self) -> dict[str, float]:
        own = [
            c.name
            for c in self.lattice.coordinates.values()
            if c.link is None or (c.link.bridge and not c.key)
        ]
        if not own:
            return {}
        counts = ", ".join(f"approx_count_distinct({identifier(name)})" for name in own)
        return dict(zip(own, self._fetch(f"SELECT {counts} FROM ({self._fact()})"), strict=True))

    def _members_of(self, link: Link) -> dict[str, float]:
        """Of each level of a role, the members that have facts."""
        if link.bridge:
            return {}
        dimension = self.lattice.catalog.star.dimensions[link.dimension]
        own = [c for c in self.lattice.coordinates.values() if c.link == link]
        used = (
            f"{identifier(dimension.key_column)} IN (SELECT {identifier(link.column)} FROM ({self._fact()}))"
        )
        counts = ", ".join(self._distinct(coordinate, own) for coordinate in own)
        found = self._fetch(f"SELECT {counts} FROM ({self._tables[dimension.table]}) WHERE {used}")
        return {coordinate.name: count for coordinate, count in zip(own, found, strict=True)}

    @staticmethod
    def _distinct(coordinate: Coordinate, role: Sequence[Coordinate]) -> str:
        path = [other.key.column for other in role if other.key and other.name in coordinate.grain]
        return f"count(DISTINCT hash({identifiers(path)}))" if coordinate.key else "count(*)"

    def _fact(self) -> str:
        return self._tables[self.lattice.table.table]

    def _fetch(self, sql: str) -> list[float]:
        return [max(count, 1) for count in self._connection.execute(sql).fetchall()[0]]
