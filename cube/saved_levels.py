"""Saved clusterings and classifications as levels, such as `customer.tier`.

Nothing of the star is rewritten. The saved table is joined to its dimension whenever that is read, by
the members' own keys, so the level outlives loads and a later member is simply unknown in it.
Aggregates are built from the stored star alone, and so never hold a level that a save could outdate.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from starlode.warehouse.quoting import identifier, qualified
from starlode.warehouse.sql.views import star_names
from starlode.warehouse.store.manifest import DataFile, Manifest, Saved, Table
from starlode.warehouse.store.snapshot import Snapshot, select_table


@dataclass(frozen=True, eq=False)
class _Extended(Snapshot):
    """For reading only: its manifest has columns that no file has."""

    stored: Snapshot
    levels: Mapping[str, Mapping[str, Saved]]  # by the dimension's table, then by name

    def select(self, table: str, files: Iterable[DataFile] | None = None, *, hidden: bool = True) -> str:
        sql = self.stored.select(table, files, hidden=hidden)
        for name, saved in self.levels.get(table, {}).items():
            assert saved.level
            # As text, since a load may have changed a key's type.
            match = " AND ".join(
                f"CAST({qualified('members', own)} AS VARCHAR)"
                f" IS NOT DISTINCT FROM CAST({qualified('saved', theirs)} AS VARCHAR)"
                for own, theirs in saved.level.keys.items()
            )
            sql = (
                f"SELECT members.*, {qualified('saved', saved.level.column)} AS {identifier(name)}"
                f" FROM ({sql}) AS members"
                f" LEFT JOIN ({select_table(self.folder, saved.table)}) AS saved ON {match}"
            )
        return sql


def with_saved_levels(snapshot: Snapshot) -> Snapshot:
    """`snapshot`, in which each saved level that still fits the model is an attribute of its dimension."""
    manifest = snapshot.manifest
    dimensions, tables = dict(manifest.star.dimensions), dict(manifest.tables)
    levels: dict[str, dict[str, Saved]] = {}
    for name, saved in manifest.saved.items():
        dimension = dimensions.get(saved.level.dimension) if saved.level else None
        if not saved.level or not dimension or not saved.level.keys.keys() <= set(dimension.attributes):
            continue
        if is_taken(manifest, name):
            continue
        orders = {name: saved.level.order} if saved.level.order else {}
        dimensions[dimension.name] = replace(
            dimension, saved=(*dimension.saved, name), orders=dimension.orders | orders
        )
        table = tables[dimension.table]
        columns = table.columns | {name: saved.table.columns[saved.level.column]}
        tables[dimension.table] = Table(columns=columns, files=table.files)
        levels.setdefault(dimension.table, {})[name] = saved
    if not levels:
        return snapshot
    star = replace(manifest.star, dimensions=dimensions)
    return _Extended(snapshot.folder, replace(manifest, star=star, tables=tables), snapshot, levels)


def is_taken(manifest: Manifest, name: str) -> bool:
    """Whether a level called `name` would change what the word means in the model's own queries."""
    star = manifest.star
    names = [
        *star_names(manifest),
        *star.measures,
        *(role for fact in star.facts.values() for role in fact.links),
    ]
    names += [column for fact in star.facts.values() for column in fact.attributes]
    for dimension in star.dimensions.values():
        names += manifest.tables[dimension.table].columns if dimension.table in manifest.tables else ()
    return name.casefold() in map(str.casefold, names)
