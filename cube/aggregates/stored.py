"""The aggregates that a snapshot holds."""

import msgspec

from starlode.cube.plan import Source
from starlode.warehouse.store.snapshot import Snapshot


class StoredAggregate(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """As the manifest records it. Its rows are those of the manifest's table of the same name."""

    table: str
    fact: str


def read_aggregates(snapshot: Snapshot) -> tuple[StoredAggregate, ...]:
    return msgspec.json.decode(snapshot.manifest.aggregates, type=tuple[StoredAggregate, ...] | None) or ()


def stored_aggregates(snapshot: Snapshot) -> dict[str, list[Source]]:
    """For each fact that has any, smallest first."""
    found: dict[str, list[Source]] = {}
    for aggregate in read_aggregates(snapshot):
        table = snapshot.manifest.tables[aggregate.table]
        source = Source(table=aggregate.table, rows=table.rows, columns=frozenset(table.columns))
        found.setdefault(aggregate.fact, []).append(source)
    return {fact: sorted(sources, key=lambda source: source.rows) for fact, sources in found.items()}
