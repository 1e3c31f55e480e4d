"""A snapshot: a manifest, and the folder that holds its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from starlode.warehouse.errors import StoreError
from starlode.warehouse.quoting import file_pattern, identifier, identifiers, literal, literals
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.manifest import DataFile, Manifest, Table

REPAIR_HINT = "Restore it from a backup, or go back to a snapshot without it: see `starlode history`."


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

    def verify(self) -> None:
        """Raise if a file is missing, or is not of the size at which it was written."""
        for file in self.manifest.files():
            path = self.folder / file.path
            try:
                problem = "is damaged" if path.stat().st_size != file.bytes else None
            except OSError as error:
                problem = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
            if problem:
                raise StoreError(f"{path}, a file of snapshot {self.id}, {problem}.", hint=REPAIR_HINT)


def select_table(
    folder: Path, table: Table, files: Iterable[DataFile] | None = None, *, hidden: bool = True
) -> str:
    """A SELECT of a table of the store in `folder`. A column that a file lacks is empty in its rows."""
    columns = {name: kind for name, kind in table.columns.items() if hidden or not name.startswith("_")}
    paths = [file_pattern(folder / file.path) for file in (table.files if files is None else files)]
    if not paths:
        empty = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in columns.items())
        return f"SELECT {empty} LIMIT 0"
    # Given a schema, DuckDB casts each file by itself and need not open them all to plan. Without one,
    # every file would be cast to the first one's types.
    schema = ", ".join(
        f"{literal(name)}: {{name: {literal(name)}, type: {literal(kind)}, default_value: NULL}}"
        for name, kind in columns.items()
    )
    # Otherwise a folder named like year=1999, anywhere above the store, would overwrite that column.
    options = f"hive_partitioning = false, schema = MAP {{{schema}}}"
    return f"SELECT {identifiers(columns)} FROM read_parquet([{literals(paths)}], {options})"
