"""Keeping one fact's aggregates: updating them, and choosing them again when that is due."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from starlode.cube.aggregates import workload
from starlode.cube.aggregates.build import build
from starlode.cube.aggregates.changes import uncounted_sums
from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.log import Asked
from starlode.cube.aggregates.sizes import FIXED_ROWS, Sizes
from starlode.cube.aggregates.stored import Aggregate, FactAggregates, Grain, State, is_automatic, table_name
from starlode.cube.aggregates.update import update
from starlode.cube.catalog import Catalog
from starlode.warehouse.quoting import identifier
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.text import counted

_MAX_COUNTED = 24  # logged grains whose size is measured, at a fraction of a scan each


class Upkeep:
    def __init__(self, draft: Draft, loaded: Snapshot, fact: str, log: Mapping[Asked, int]) -> None:
        self._draft, self._loaded, self._log = draft, loaded, log
        self._lattice = lattice = Lattice(
            Catalog(loaded.manifest.model, loaded.star, loaded.manifest.tables), fact
        )
        self._is_automatic = is_automatic(loaded, fact)
        self._fact = loaded.manifest.tables[lattice.table.table]
        self._dimensions = [loaded.star.dimensions[link.dimension] for link in lattice.table.links.values()]
        self._selects = {
            name: loaded.select(name) for name in (lattice.table.table, *(d.table for d in self._dimensions))
        }
        self.notes: list[str] = []

    def refresh(self, stored: FactAggregates | None) -> tuple[FactAggregates, dict[str, Table]]:
        """Update what there is; choose again when the fact has changed much, or new things are asked."""
        definition, parent, current = self._definition(), self._draft.parent, None
        if stored and parent and stored.definition == definition and self._is_about(stored.chosen_for):
            current = update(self._draft, self._lattice, parent, self._loaded, stored)
        if stored is None or current is None:
            stored = FactAggregates(
                definition=definition, chosen_for=self._fact.rows, states=self._states(), aggregates=()
            )
        asked = workload.logged(self._lattice, self._log, stored.states)
        if current is None or (
            self._is_automatic and self._is_poorly_served(set(asked) - stored.considered, current)
        ):
            current = self._choose(stored.states, asked, current or {})
            stored = msgspec.structs.replace(stored, considered=frozenset(asked))
        tables = {aggregate.table: table for aggregate, table in current.items()}
        return msgspec.structs.replace(stored, aggregates=tuple(current)), tables

    def _definition(self) -> int:
        lattice, tables = self._lattice, self._loaded.manifest.tables
        settings = lattice.catalog.model.aggregates
        parts = (
            [(name, sorted(coordinate.grain)) for name, coordinate in lattice.coordinates.items()],
            [tables[name].columns for name in self._selects],
            [lattice.table, self._dimensions, lattice.states()],
            [self._is_automatic, settings.budget, settings.declare.get(lattice.fact)],
        )
        return zlib.crc32(msgspec.json.encode(parts))

    def _is_about(self, rows: int) -> bool:
        return not self._is_automatic or rows / 2 <= self._fact.rows <= rows * 2

    def _is_poorly_served(self, grains: set[Grain], current: Mapping[Aggregate, Table]) -> bool:
        quick = [
            a.grain for a, table in current.items() if table.rows <= max(2 * FIXED_ROWS, self._fact.rows / 20)
        ]
        return any(not any(grain <= finer for finer in quick) for grain in grains)

    def _states(self) -> tuple[State, ...]:
        """With a count of each summed column that has empty values, to tell an empty sum from 0."""
        states = self._lattice.states()
        if names := uncounted_sums(states):
            tests = ", ".join(f"count({identifier(name)}) < count(*)" for name in names)
            rows = self._draft.connection.execute(
                f"SELECT {tests} FROM ({self._selects[self._lattice.table.table]})"
            )
            gaps = zip(names, rows.fetchall()[0], strict=True)
            states += [State(function="count", column=name) for name, has_gaps in gaps if has_gaps]
        return tuple(states)

    def _choose(
        self, states: Sequence[State], asked: Counter[Grain], current: Mapping[Aggregate, Table]
    ) -> dict[Aggregate, Table]:
        lattice, settings = self._lattice, self._lattice.catalog.model.aggregates
        declared = [lattice.grain_of_levels(levels) for levels in settings.declare.get(lattice.fact, ())]
        existing = {aggregate.grain: (aggregate, table) for aggregate, table in current.items()}
        budget, chosen = self._fact.bytes * settings.budget / 100, list[Grain]()
        if self._is_automatic:
            from starlode.cube.aggregates.choose import Space, choose  # imports numpy

            sizes = Sizes(self._draft.connection, lattice, self._selects, states)
            sizes.count(
                grain for grain, _ in asked.most_common(_MAX_COUNTED) if sizes.rows(grain) > FIXED_ROWS
            )
            sizes.known |= {grain: table.rows for grain, (_, table) in existing.items()}
            queries = workload.blended(workload.expected(lattice, sizes), asked)
            chosen = choose(queries, sizes, Space(budget, declared, list(existing)))
        missing = [grain for grain in dict.fromkeys([*declared, *chosen]) if grain not in existing]
        for grain, table in build(self._draft, lattice, self._selects, states, missing, current).items():
            name = table_name(lattice.fact, grain)
            existing[grain] = Aggregate(table=name, grain=grain, declared=grain in declared), table
        kept = dict(existing[grain] for grain in declared)
        for aggregate, table in map(existing.__getitem__, chosen):
            if table.files[0].bytes <= budget:  # the sizes that the choice went by were estimates
                kept[aggregate] = table
                budget -= table.files[0].bytes
        if kept.keys() != current.keys():
            self.notes.append(
                f"{lattice.table.table} has {counted(len(kept), 'aggregate')}, {len(kept.keys() - current.keys())} of them new."
            )
        return kept
