"""Keeping one fact's aggregates: updating them, and choosing them again when that is due."""

import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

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

_MAX_COUNTED = 16  # logged grains whose size is measured, at a fraction of a scan each

Tables = Mapping[Aggregate, Table]


class Upkeep:
    def __init__(self, draft: Draft, loaded: Snapshot, fact: str, log: Mapping[Asked, int]) -> None:
        self._draft, self._loaded, self._log = draft, loaded, log
        manifest = loaded.manifest
        self._lattice = Lattice(Catalog(manifest.model, manifest.star, manifest.tables), fact)
        self._fact = manifest.tables[self._lattice.table.table]
        self._is_automatic = is_automatic(loaded, fact)
        self._budget = self._fact.bytes * manifest.model.aggregates.budget / 100
        self._declared = list(
            map(self._lattice.grain_of_levels, manifest.model.aggregates.declare.get(fact, ()))
        )
        self.notes: list[str] = []

    def refresh(self, stored: FactAggregates | None) -> tuple[FactAggregates, dict[str, Table]]:
        """Update what there is; choose again when the fact has changed much, or new things are asked."""
        definition, parent = self._definition(), self._draft.parent
        current: Tables | None = None
        if stored and parent and stored.definition == definition and self._is_about(stored.chosen_for):
            current = update(self._draft, self._lattice, parent, self._loaded, stored)
        if stored is None or current is None:
            stored = FactAggregates(definition=definition, chosen_for=self._fact.rows, states=self._states())
        asked = workload.logged(self._lattice, self._log, stored.states)
        if current is None or self._is_poorly_served(set(asked) - stored.considered, current):
            current = self._choose_again(stored.states, asked, current or {})
            stored = msgspec.structs.replace(stored, considered=frozenset(asked))
        tables = {aggregate.table: table for aggregate, table in current.items()}
        return msgspec.structs.replace(stored, aggregates=tuple(current)), tables

    def _definition(self) -> int:
        lattice, manifest = self._lattice, self._loaded.manifest
        dimensions = [manifest.star.dimensions[link.dimension] for link in lattice.table.links.values()]
        parts = (
            [lattice.table, lattice.types, lattice.states()],
            [(dimension, manifest.tables[dimension.table].columns) for dimension in dimensions],
            [self._is_automatic, manifest.model.aggregates.budget, list(map(sorted, self._declared))],
        )
        return zlib.crc32(msgspec.json.encode(parts))

    def _is_about(self, rows: int) -> bool:
        return not self._is_automatic or rows / 2 <= self._fact.rows <= rows * 2

    def _is_poorly_served(self, grains: Collection[Grain], current: Tables) -> bool:
        limit = max(2 * FIXED_ROWS, self._fact.rows / 20)
        quick = [aggregate.grain for aggregate, table in current.items() if table.rows <= limit]
        return self._is_automatic and any(not any(grain <= finer for finer in quick) for grain in grains)

    def _states(self) -> tuple[State, ...]:
        """With a count of each summed column that has empty values, to tell an empty sum from 0."""
        states = self._lattice.states()
        if names := uncounted_sums(states):
            tests = ", ".join(f"count({identifier(name)}) < count(*)" for name in names)
            facts = self._loaded.select(self._lattice.table.table)
            [gaps] = self._draft.fetch(f"SELECT {tests} FROM ({facts})")
            states += [
                State(function="count", column=name) for name, gap in zip(names, gaps, strict=True) if gap
            ]
        return tuple(states)

    def _choose_again(self, states: Sequence[State], asked: Counter[Grain], current: Tables) -> Tables:
        fact = self._lattice.fact
        at_hand = {aggregate.grain: (aggregate, table) for aggregate, table in current.items()}
        chosen = self._best(states, asked, current) if self._is_automatic else []
        missing = [grain for grain in dict.fromkeys([*self._declared, *chosen]) if grain not in at_hand]
        for grain, table in build(self._draft, self._lattice, self._loaded, states, missing, current).items():
            aggregate = Aggregate(
                table=table_name(fact, grain), grain=grain, declared=grain in self._declared
            )
            at_hand[grain] = aggregate, table
        kept, room = dict(at_hand[grain] for grain in self._declared), self._budget
        for aggregate, table in (at_hand[grain] for grain in chosen):
            if table.files[0].bytes <= room:  # the sizes that the choice went by were estimates
                kept[aggregate] = table
                room -= table.files[0].bytes
        if kept.keys() != current.keys():
            new = len(kept.keys() - current.keys())
            self.notes.append(f"{fact} has {counted(len(kept), 'aggregate')}; this load built {new}.")
        return kept

    def _best(self, states: Sequence[State], asked: Counter[Grain], current: Tables) -> list[Grain]:
        from starlode.cube.aggregates.choose import Space, choose  # imports numpy

        sizes = Sizes(self._draft, self._lattice, self._loaded, states)
        large = [grain for grain, _ in asked.most_common() if sizes.rows(grain) > FIXED_ROWS]
        sizes.count(large[:_MAX_COUNTED])
        built = {aggregate.grain: table.rows for aggregate, table in current.items()}
        sizes.known |= built
        queries = workload.blended(workload.expected(self._lattice, sizes), asked)
        return choose(queries, sizes, Space(self._budget, self._declared, built))
