"""A snapshot: a manifest, and the folder that holds its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from starlode.warehouse.errors import StoreError
from starlode.warehouse.quoting import file_pattern, identifier, identifiers, literal, literals
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.manifest import Action, DataFile, Manifest, Saved, Table


class DamageError(StoreError):
    """A file of the store is not as it was written."""

    def __init__(self, message: str) -> None:
        super().__init__(
            message, hint="Restore it from a backup, or `starlode rollback` to a snapshot without it."
        )


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Compared and hashed by identity, so it can be the key of a cache."""

    folder: Path  # the store, absolute
    manifest: Manifest

    @property
    def id(self) -> int:
        return self.manifest.id

    @property
    def star(self) -> Star:
        return self.manifest.star

    def select(self, table: str, files: Iterable[DataFile] | None = None, *, hidden: bool = True) -> str:
        """A SELECT of `table`, or of some of its files, with the manifest's types."""
        return select_table(self.folder, self.manifest.tables[table], files, hidden=hidden)

    @property
    def loaded_in(self) -> int:
        """The number of the snapshot that the load of this data made."""
        return self.manifest.loaded_in or self.id

    @property
    def loaded_at(self) -> str:
        return self.manifest.loaded_at or self.manifest.created_at

    def again(self, action: Action, detail: str, saved: dict[str, Saved]) -> "Snapshot":
        """The same loaded data, to be committed as a new snapshot."""
        manifest = msgspec.structs.replace(
            self.manifest,
            action=action,
            detail=detail,
            saved=saved,
            loaded_in=self.loaded_in,
            loaded_at=self.loaded_at,
        )
        return Snapshot(self.folder, manifest)

    def verify(self) -> None:
        """Raise if a file is missing, or is not of the size at which it was written."""
        for file in self.manifest.files():
            path = self.folder / file.path
            try:
                problem = "is damaged" if path.stat().st_size != file.bytes else None
            except OSError as error:
                problem = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
            if problem:
                raise DamageError(f"{path}, a file of snapshot {self.id}, {problem}.")


def select_table(
    folder: Path,
    table: Table,
    files: Iterable[DataFile] | None = None,
    *,
    hidden: bool = True,
    portable: bool = False,
) -> str:
    """A SELECT of a table of the store in `folder`. A column that a file lacks is empty in its rows.

    A `portable` one also runs on DuckDB 1, but has to open every file to be planned.
    """
    columns = table.columns if hidden else table.public_columns
    paths = [file_pattern(folder / file.path) for file in (table.files if files is None else files)]
    if not paths:
        empty = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in columns.items())
        return f"SELECT {empty} LIMIT 0"
    # A folder named like year=1999, anywhere above the store, would otherwise overwrite that column.
    # And without a union or a schema, every file would be cast to the first one's types.
    reader = f"read_parquet([{literals(paths)}], hive_partitioning = false"
    if portable:
        casts = (
            f"CAST({identifier(name)} AS {kind}) AS {identifier(name)}" for name, kind in columns.items()
        )
        return f"SELECT {', '.join(casts)} FROM {reader}, union_by_name = true)"
    schema = ", ".join(
        f"{literal(name)}: {{name: {literal(name)}, type: {literal(kind)}, default_value: NULL}}"
        for name, kind in columns.items()
    )
    return f"SELECT {identifiers(columns)} FROM {reader}, schema = MAP {{{schema}}})"
