"""The aggregates of the snapshot that a load is about to commit."""

from dataclasses import dataclass

import msgspec

from starlode.cube.aggregates.log import read_log
from starlode.cube.aggregates.stored import is_automatic, read_aggregates
from starlode.warehouse.store.draft import Draft
from starlode.warehouse.store.manifest import Table
from starlode.warehouse.store.snapshot import Snapshot


@dataclass(frozen=True)
class Refreshed:
    tables: dict[str, Table]  # all the snapshot's
    aggregates: msgspec.Raw  # for its manifest
    notes: list[str]  # one for each fact that now has other aggregates


def refresh(draft: Draft, loaded: Snapshot) -> Refreshed:
    """The tables of `loaded` with its aggregates, in place of the parent's."""
    before = read_aggregates(draft.parent) if draft.parent else {}
    old = {aggregate.table for stored in before.values() for aggregate in stored.aggregates}
    tables = {name: table for name, table in loaded.manifest.tables.items() if name not in old}
    settings = loaded.manifest.model.aggregates
    after, notes = {}, []
    for fact in loaded.star.facts:
        if is_automatic(loaded, fact) or (settings.mode != "off" and settings.declare.get(fact)):
            # This imports most of the planner, which a small load is spared.
            from starlode.cube.aggregates.upkeep import Upkeep

            upkeep = Upkeep(draft, loaded, fact, read_log(draft.store.folder))
            after[fact], own = upkeep.refresh(before.get(fact))
            tables |= own
            notes += upkeep.notes
    return Refreshed(tables, msgspec.Raw(msgspec.json.encode(after, order="deterministic")), notes)
