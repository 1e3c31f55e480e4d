"""What one load changed in a fact, as rows to add to its aggregates.

Files never change, so the change is in those that the load wrote and dropped. Facts that are gone,
or whose members' attributes were overwritten, become rows that take away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.stored import State
from starlode.cube.aggregates.summaries import Summary
from starlode.cube.functions import MERGES
from starlode.cube.plan import Source
from starlode.cube.rendering.statement import select
from starlode.warehouse.quoting import identifier, identifiers
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import DataFile
from starlode.warehouse.store.snapshot import Snapshot

CHANGES = "changed_cells"  # the temporary table that holds them

_ALWAYS_COMPARED = 600_000  # rows; a larger change may cost more than building anew


@dataclass(frozen=True)
class Change:
    rows: int
    signed: bool  # some take away


class Changes:
    """The difference between two snapshots in `columns` and `states`, which both must have."""

    def __init__(
        self,
        draft: Draft,
        lattice: Lattice,
        snapshots: tuple[Snapshot, Snapshot],
        columns: Sequence[Coordinate],
        states: Sequence[State],
    ) -> None:
        self._draft, self._lattice = draft, lattice
        self._old, self._new = snapshots
        self._columns, self._states = columns, states
        self._fact = lattice.table.table
        own = [c.link.column if c.link else c.name for c in columns] + [s.column for s in states if s.column]
        self._read = identifiers(dict.fromkeys(own)) or "1 AS fact"  # if rows are only counted

    def find(self) -> Change | None:
        """Fill the table CHANGES. None if adding and taking away cannot tell it, or is slower."""
        gone, came = self._differing_files(self._fact)
        rows = self._new.manifest.tables[self._fact].rows
        if sum(file.rows for file in gone) > max(rows / 2, _ALWAYS_COMPARED):
            return None
        before, after = self._rows(self._old, gone), self._rows(self._new, came)
        overwritten = " OR ".join(self._overwritten())
        # First the old facts move to their members' new attributes; then facts go and come.
        moved = (
            self._draft.hold("moved_facts", f"{self._rows(self._old)} WHERE {overwritten}")
            if overwritten
            else 0
        )
        removed = self._draft.hold("removed_facts", f"{before} EXCEPT ALL {after}") if gone else 0
        added = (
            self._draft.hold("added_facts", f"{after} EXCEPT ALL {before}" if gone else after) if came else 0
        )
        signed = bool(moved or removed)
        if (
            2 * moved + removed + added > max(rows / 8, _ALWAYS_COMPARED)
            or (signed and not all(map(self._is_invertible, self._states)))
            or (added and self._has_new_gaps())
        ):
            return None
        parts = [
            (moved, "moved_facts", self._old, "-"),
            (moved, "moved_facts", self._new, ""),
            (removed, "removed_facts", self._new, "-"),
            (added, "added_facts", self._new, ""),
        ]
        cells = " UNION ALL ".join(
            f"({self._cells(table, members, sign)})" for count, table, members, sign in parts if count
        )
        return Change(self._draft.hold(CHANGES, self._netted(cells)) if cells else 0, signed)

    def _rows(self, snapshot: Snapshot, files: Sequence[DataFile] | None = None) -> str:
        return f"SELECT {self._read} FROM ({snapshot.select(self._fact, files)})"

    def _differing_files(self, table: str) -> tuple[list[DataFile], list[DataFile]]:
        """Those that are gone, and those that came."""
        old, new = self._old.manifest.tables[table].files, self._new.manifest.tables[table].files
        kept = {file.path for file in old} & {file.path for file in new}
        return [f for f in old if f.path not in kept], [f for f in new if f.path not in kept]

    def _overwritten(self) -> Iterator[str]:
        """For each role with members whose stored attributes changed, a test of the fact's key."""
        for link in self._lattice.table.links.values():
            dimension = self._lattice.catalog.star.dimensions[link.dimension]
            names = [c.key.column for c in self._columns if c.key and c.link == link]
            gone, came = self._differing_files(dimension.table)
            if names and gone:
                key = identifier(dimension.key_column)
                before, after = (
                    f"SELECT {key}, {identifiers(names)} FROM ({snapshot.select(dimension.table, files)})"
                    for snapshot, files in ((self._old, gone), (self._new, came))
                )
                members = f"overwritten_{link.role}"
                if self._draft.hold(members, f"{before} EXCEPT {after}"):
                    yield f"{identifier(link.column)} IN (SELECT {key} FROM {identifier(members)})"

    def _cells(self, rows: str, members: Snapshot, sign: str) -> str:
        def read(table: str) -> str:
            return f"FROM {rows}" if table == self._fact else members.select(table)

        summary = Summary(self._lattice, Source(table=self._fact, rows=0), read)
        return summary.grouped(self._columns, self._states, sign)

    def _netted(self, cells: str) -> str:
        values = [
            f"{MERGES[s.function]}(parts.{identifier(s.name)}) AS {identifier(s.name)}" for s in self._states
        ]
        return select(
            [*(identifier(c.name) for c in self._columns), *values],
            f"FROM ({cells}) AS parts",
            "GROUP BY ALL",
        )

    def _is_invertible(self, state: State) -> bool:
        """A least or greatest value cannot be taken back, nor a float exactly."""
        is_exact = state.column is None or self._lattice.types[state.column] not in ("DOUBLE", "FLOAT")
        return state.function == "count" or (state.function == "sum" and is_exact)

    def _has_new_gaps(self) -> bool:
        """Whether a summed column has its first empty values, so that its values must now be counted."""
        uncounted = uncounted_sums(self._states)
        tests = " OR ".join(f"{identifier(name)} IS NULL" for name in uncounted)
        return bool(uncounted and self._draft.fetch(f"SELECT 1 FROM added_facts WHERE {tests} LIMIT 1"))


def uncounted_sums(states: Sequence[State]) -> list[str]:
    """The summed columns whose values are not counted. They must have no empty ones."""
    sums = (state.column for state in states if state.function == "sum")
    return [name for name in sums if name and State(function="count", column=name) not in states]
