"""Listing a snapshot's aggregates."""

from collections import Counter

from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.log import read_log
from starlode.cube.aggregates.stored import MIN_ROWS, read_aggregates
from starlode.cube.catalog import Catalog
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.text import counted

_FIELDS = (
    "table",
    "levels",
    Field("rows", "measure"),
    Field("bytes", "measure"),
    Field("hits", "measure"),
    "origin",
)


def aggregates(snapshot: Snapshot) -> Result:
    manifest = snapshot.manifest
    catalog = Catalog(manifest.model, manifest.star, manifest.tables)
    hits = Counter[str]()
    for asked, count in read_log(snapshot.folder).items():
        hits[asked.table] += count
    rows, notes = [], []
    for fact, stored in read_aggregates(snapshot).items():
        lattice = Lattice(catalog, fact)
        for aggregate in sorted(
            stored.aggregates, key=lambda aggregate: manifest.tables[aggregate.table].rows
        ):
            table = manifest.tables[aggregate.table]
            levels = (
                c.name if c.key else c.link.role if c.link else f"{fact}.{c.name}"
                for c in lattice.finest(aggregate.grain)
            )
            origin = "declared" if aggregate.declared else "chosen"
            rows.append(
                (aggregate.table, ", ".join(levels), table.rows, table.bytes, hits[aggregate.table], origin)
            )
        own = manifest.tables[lattice.table.table]
        size = sum(
            file.bytes
            for file in {
                f.path: f for a in stored.aggregates for f in manifest.tables[a.table].files
            }.values()
        )
        notes.append(
            f"The aggregates of {fact} take {size / max(own.bytes, 1):.0%} of its size. "
            f"The fact itself answered {counted(hits[lattice.table.table], 'logged query', 'logged queries')}."
        )
    if manifest.model.aggregates.mode == "off":
        notes.append("The model says `aggregates: off`.")
    elif not notes:
        notes.append(
            f"Aggregates are chosen for facts of {MIN_ROWS:,} rows or more, or declared in the model."
        )
    return Result.of(rows, _FIELDS, notes)
