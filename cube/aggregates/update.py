"""Bringing a fact's aggregates up to date.

A load's change is summarised once, by the levels of all the aggregates, into one file that is added
to each of them. An aggregate is rewritten only when its changes have grown large beside it. So a
load's cost follows its change, and not the number or size of the aggregates.
"""

from collections.abc import Sequence

import msgspec

from starlode.cube.aggregates.changes import CHANGES, Changes
from starlode.cube.aggregates.files import wider, write_rows
from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.sizes import FIXED_ROWS
from starlode.cube.aggregates.stored import Aggregate, FactAggregates, State
from starlode.cube.aggregates.summaries import Summary
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import Snapshot

MAX_FILES = 24  # of one aggregate


def update(
    draft: Draft, lattice: Lattice, old: Snapshot, new: Snapshot, stored: FactAggregates
) -> dict[Aggregate, Table] | None:
    """The aggregates of `old` as they are in `new`; or None, where only building them anew will do."""
    tables = {aggregate: old.manifest.tables[aggregate.table] for aggregate in stored.aggregates}
    if not tables:
        return {}
    columns = [
        c for name, c in lattice.coordinates.items() if any(name in t.columns for t in tables.values())
    ]
    change = Changes(draft, lattice, (old, new), columns, stored.states).find()
    if change is None or not change.rows:
        return None if change is None else tables
    written = write_rows(draft, lattice, columns, stored.states, CHANGES)
    updated = {}
    for aggregate, table in tables.items():
        types = {name: wider(kind, written.columns[name]) for name, kind in table.columns.items()}
        table = Table(columns=types, files=table.files + written.files)
        aggregate = msgspec.structs.replace(aggregate, signed=aggregate.signed or change.signed)
        first = table.files[0].rows
        if table.rows - first > max(first, FIXED_ROWS) / 2 or len(table.files) > MAX_FILES:
            table = _merged(draft, lattice, aggregate, stored.states, table)
            aggregate = msgspec.structs.replace(aggregate, signed=False)
        updated[aggregate] = table
    return updated


def _merged(
    draft: Draft, lattice: Lattice, aggregate: Aggregate, states: Sequence[State], table: Table
) -> Table:
    """One file, with one row for each cell that has facts."""
    columns = lattice.columns(aggregate.grain)
    summary = Summary(lattice, aggregate.source(table), lambda _: draft.select(table))
    draft.hold("merged_cells", summary.grouped(columns, states))
    return write_rows(draft, lattice, columns, states, "merged_cells")
