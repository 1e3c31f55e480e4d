"""Listing a snapshot's aggregates."""

from collections import Counter

from starlode.cube.aggregates.lattice import Lattice
from starlode.cube.aggregates.log import read_log
from starlode.cube.aggregates.stored import MIN_ROWS, Grain, read_aggregates
from starlode.cube.catalog import Catalog
from starlode.warehouse.results.result import Field, Result
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.text import counted

_NUMBERS = [Field(name, "measure") for name in ("rows", "bytes", "hits")]
_FIELDS = (Field("table"), Field("levels"), *_NUMBERS, Field("origin"))


def aggregates(snapshot: Snapshot) -> Result:
    manifest = snapshot.manifest
    catalog = Catalog(manifest.model, manifest.star, manifest.tables)
    hits = Counter[str]()
    for asked, count in read_log(snapshot.folder).items():
        hits[asked.table] += count
    rows, notes = [], []
    for fact, stored in read_aggregates(snapshot).items():
        lattice = Lattice(catalog, fact)
        tables = {aggregate: manifest.tables[aggregate.table] for aggregate in stored.aggregates}
        for aggregate, table in sorted(tables.items(), key=lambda pair: pair[1].rows):
            name, origin = aggregate.table, "declared" if aggregate.declared else "chosen"
            rows.append(
                (name, _levels(lattice, aggregate.grain), table.rows, table.bytes, hits[name], origin)
            )
        # Files of changes are shared, and count once.
        sizes = {file.path: file.bytes for table in tables.values() for file in table.files}
        share = sum(sizes.values()) / max(manifest.tables[lattice.table.table].bytes, 1)
        misses = counted(hits[lattice.table.table], "logged query", "logged queries")
        notes.append(
            f"The aggregates of {fact} take {share:.0%} of its size. The fact itself answered {misses}."
        )
    if manifest.model.aggregates.mode == "off":
        notes.append("The model says `aggregates: off`.")
    elif not notes:
        notes.append(
            f"Aggregates are chosen for facts of {MIN_ROWS:,} rows or more, or declared in the model."
        )
    return Result.of(rows, _FIELDS, notes)


def _levels(lattice: Lattice, grain: Grain) -> str:
    """As a query names them."""
    finest = lattice.finest(grain)
    names = (c.name if c.key else c.link.role if c.link else f"{lattice.fact}.{c.name}" for c in finest)
    return ", ".join(names) or "(none)"
