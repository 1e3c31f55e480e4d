"""A snapshot: a manifest, and the folder that holds its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from starlode.warehouse.quoting import file_pattern, identifier, literals
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.manifest import DataFile, Manifest


@dataclass(frozen=True)
class Snapshot:
    folder: Path  # the store, absolute
    manifest: Manifest

    @property
    def star(self) -> Star:
        return self.manifest.star

    def select(self, table: str, files: Iterable[DataFile] | None = None, *, hidden: bool = True) -> str:
        """A SELECT of `table`, or of some of its files, with the manifest's types."""
        stored = self.manifest.tables[table]
        columns = {name: kind for name, kind in stored.columns.items() if hidden or not name.startswith("_")}
        paths = [file_pattern(self.folder / file.path) for file in (stored.files if files is None else files)]
        if not paths:
            empty = ", ".join(f"CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in columns.items())
            return f"SELECT {empty} LIMIT 0"
        # By default every file would be cast to the first one's types, and a folder
        # named like year=1999 anywhere above the store would overwrite that column.
        typed = ", ".join(
            f"CAST({identifier(name)} AS {kind}) AS {identifier(name)}" for name, kind in columns.items()
        )
        options = "hive_partitioning = false, union_by_name = true"
        return f"SELECT {typed} FROM read_parquet([{literals(paths)}], {options})"
