"""A snapshot: a manifest, and the folder that holds its files."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import msgspec

from starlode.warehouse.errors import StoreError
from starlode.warehouse.quoting import file_pattern, identifier, literals
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.checksums import find_damage
from starlode.warehouse.store.manifest import ROW_COUNT, Action, DataFile, Manifest, Saved, Table, layout_of

_MOST_FILES_PLANNED = 100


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

    def verify(self, files: Sequence[DataFile] | None = None, *, trust_seconds: float = math.inf) -> None:
        """Raise if one of its files, or of `files`, is missing or not as it was written.

        A file that was found whole within `trust_seconds`, and has not been touched since, is not read.
        """
        files = self.manifest.files() if files is None else files
        if damage := find_damage(self.folder, files, trust_seconds):
            path, problem = damage
            raise DamageError(f"{path}, a file of snapshot {self.id}, {problem}.")


def select_table(
    folder: Path,
    table: Table,
    files: Iterable[DataFile] | None = None,
    *,
    hidden: bool = True,
    estimate: int = 0,
) -> str:
    """A SELECT of a table of the store in `folder`. A column that a file lacks is empty in its rows.

    Only files of one layout are read together, since DuckDB would cast the others to the first one's
    types, or to a common type that may hold neither. The SQL also runs on DuckDB 1.
    An `estimate` is the number of rows that DuckDB is to plan for, in the place of the true one.
    """
    if not hidden and not table.public_columns.keys() <= table.columns.keys():
        return f"SELECT 1 AS {ROW_COUNT} FROM ({select_table(folder, table, files)})"
    columns = {
        identifier(name): kind for name, kind in (table.columns if hidden else table.public_columns).items()
    }
    typed = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in columns.items())
    no_rows = f"(SELECT {', '.join(f'NULL AS {name}' for name in columns)} LIMIT 0)"
    sources = []
    for layout, run in groupby(table.files if files is None else files, lambda file: file.layout):
        reader = _reader([file_pattern(folder / file.path) for file in run], estimate)
        is_whole = layout == layout_of(table.columns)
        sources.append(reader if is_whole else f"(SELECT * FROM {reader} UNION ALL BY NAME {no_rows})")
    selects = [f"SELECT {typed} FROM {source}" for source in sources or [no_rows]]
    return selects[0] if len(selects) == 1 else f"SELECT * FROM ({' UNION ALL '.join(selects)})"


def _reader(paths: list[str], estimate: int) -> str:
    # A folder named like year=1999, anywhere above the store, would otherwise overwrite that column.
    options = "hive_partitioning = false"
    # A union opens every file while planning, at 0.1 ms each. In return the planner knows each column's
    # range, and can join and group on keys without hashing, which takes a third of the time.
    if 1 < len(paths) <= _MOST_FILES_PLANNED:
        options += ", union_by_name = true"
    if estimate:
        options += f", explicit_cardinality = {estimate}"
    return f"read_parquet([{literals(paths)}], {options})"
