"""Writing the next snapshot: files first, then its manifest, then one swap of the pointer."""

import datetime as dt
import errno
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import msgspec

from starlode.warehouse.connection import Connection, connect, cursor, out_of_memory
from starlode.warehouse.errors import StoreError
from starlode.warehouse.files import replacing, storable, sync
from starlode.warehouse.interrupts import interruptible
from starlode.warehouse.model.model import Model
from starlode.warehouse.quoting import file_pattern, identifier, literal
from starlode.warehouse.sql.view_file import ViewFile
from starlode.warehouse.star.star import UNKNOWN_KEY, Star
from starlode.warehouse.store.checksums import checksum, record_written
from starlode.warehouse.store.clearing import clear_expired, clear_uncommitted, data_file_name
from starlode.warehouse.store.manifest import FORMAT_VERSION, DataFile, Manifest, Table, encode, layout_of
from starlode.warehouse.store.snapshot import DamageError, Snapshot, select_table
from starlode.warehouse.store.store import Store, locked

if TYPE_CHECKING:
    from starlode.warehouse.spark.cluster import Cluster

_NOTHING = msgspec.Raw(b"null")
_TRUST_SECONDS = 7 * 86_400  # after which a writer reads a file again, in case the disk has let it decay

_Ranges = dict[str, dict[str, tuple[int, int]]]  # by the name of a file, and then of a date key


class Draft:
    """The next snapshot. Nobody sees any of it before `commit`, and without one it leaves nothing."""

    def __init__(self, store: Store, parent: Snapshot | None) -> None:
        self.store = store
        self.parent = parent
        self.id = store.current_id() + 1
        self.scratch = store.scratch  # for any temporary file; emptied when the draft ends
        self.notes: list[str] = []  # for the user, about upkeep that could not be done
        self.cluster: Cluster | None = None  # where the work on facts is done, if not in DuckDB
        self._written: list[Path] = []

    @cached_property
    def connection(self) -> Connection:
        return connect(temp_directory=str(self.scratch / "spill"))

    def columns(self, select: str) -> dict[str, str]:
        """The columns of `select` with their types, as a `Table` lists them."""
        return _columns(self.connection, select)

    def select(self, table: Table, files: Sequence[DataFile] | None = None) -> str:
        """A SELECT of a table, or of some of its files, whether or not it is committed."""
        return select_table(self.store.folder, table, files)

    def fetch(self, select: str) -> list[tuple[Any, ...]]:
        """The few rows of a `select` that may read many, from the cluster if there is one."""
        return self.cluster.rows(select) if self.cluster else self.connection.execute(select).fetchall()

    def hold(self, name: str, select: str) -> int:
        """Compute `select` once, on the cluster if there is one, to be read as `name`. Counts its rows."""
        if self.cluster:
            return self.cluster.hold(name, select, self.scratch / os.urandom(8).hex())
        created = f"CREATE OR REPLACE TEMP TABLE {identifier(name)} AS {select}"
        return int(self.connection.execute(created).fetchall()[0][0])

    def write(
        self,
        folder: str,
        select: str,
        *,
        date_keys: Sequence[str] = (),
        compression: str = "snappy",
        dictionary_limit: int | None = None,
        connection: Connection | None = None,
    ) -> DataFile:
        """Write the rows of `select`, in order, to a new file in `folder` of the store.

        The ranges of `date_keys` are recorded. A column with more than `dictionary_limit` distinct values
        in a row group is written without a dictionary. A thread passes its own cursor as `connection`.
        """
        connection = connection or self.connection
        path, columns = self._new_path(folder), _columns(connection, select)
        quoted = {identifier(name): kind for name, kind in columns.items()}
        casts = [
            f"{cast} AS {name}" for name, kind in quoted.items() if (cast := storable(name, kind)) != name
        ]
        if casts:
            select = f"SELECT * REPLACE ({', '.join(casts)}) FROM ({select}\n)"
        options = f"FORMAT parquet, PARQUET_VERSION v2, COMPRESSION {literal(compression)}"
        if dictionary_limit is not None:
            options += f", DICTIONARY_SIZE_LIMIT {dictionary_limit}"
        try:
            [(rows,)] = connection.execute(f"COPY ({select}\n) TO {literal(path)} ({options})").fetchall()
        except duckdb.Error as error:
            if failure := _lack_of_room(error):
                raise failure from None
            raise
        ranges = _ranges(lambda sql: connection.execute(sql).fetchall(), [path], date_keys)
        return msgspec.structs.replace(self._data_file(path, rows, columns, ranges), checksum=checksum(path))

    def write_parts(
        self,
        folder: str,
        select: str,
        *,
        date_keys: Sequence[str] = (),
        file_rows: int = 0,
        files: int = 0,
        order: Sequence[str] = (),
    ) -> list[DataFile]:
        """As `write`, by the cluster's workers: see `Cluster.write`. No file is empty.

        The files have no checksum, since this process would have to read them all.
        """
        assert self.cluster
        parts, unfinished = {}, self.scratch / os.urandom(8).hex()
        for part in self.cluster.write(select, unfinished, file_rows, files=files, order=order):
            footer = f"SELECT num_rows FROM parquet_file_metadata({literal(file_pattern(part))})"
            if rows := self.connection.execute(footer).fetchall()[0][0]:
                parts[part.rename(self._new_path(folder))] = rows
        columns, ranges = self.columns(select), _ranges(self.cluster.rows, list(parts), date_keys)
        return [self._data_file(path, rows, columns, ranges) for path, rows in parts.items()]

    def _new_path(self, folder: str) -> Path:
        path = self.store.folder / folder / data_file_name(self.id)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._written.append(path)
        return path

    def _data_file(self, path: Path, rows: int, columns: dict[str, str], ranges: _Ranges) -> DataFile:
        sync(path)
        return DataFile(
            path=path.relative_to(self.store.folder).as_posix(),
            rows=rows,
            bytes=path.stat().st_size,
            layout=layout_of(columns),
            ranges=ranges.get(path.name, {}),
        )

    def snapshot(
        self,
        model: Model,
        star: Star,
        tables: Mapping[str, Table],
        load_state: msgspec.Raw = _NOTHING,
        aggregates: msgspec.Raw = _NOTHING,
    ) -> Snapshot:
        """A snapshot of these tables and the parent's saved results, to read now and perhaps to commit."""
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            id=self.id,
            created_at=_now(),
            model=model,
            star=star,
            tables=dict(tables),
            load_state=load_state,
            aggregates=aggregates,
            saved=self.parent.manifest.saved if self.parent else {},
        )
        return Snapshot(self.store.folder, manifest)

    def commit(self, snapshot: Snapshot) -> Snapshot:
        """Make `snapshot` the current one, and return it as it was stored. A draft commits once."""
        store = self.store
        assert store.current_id() == self.id - 1
        manifest = msgspec.structs.replace(snapshot.manifest, id=self.id, created_at=_now())
        named = {store.folder / file.path for file in manifest.files()}
        if self.parent and manifest.action == "load":
            # Their rows may have been copied, and damage would then pass for data under a new checksum.
            replaced = [
                file for file in self.parent.manifest.files() if store.folder / file.path not in named
            ]
            self.parent.verify(replaced, trust_seconds=0)
        for path in set(self._written) - named:
            path.unlink(missing_ok=True)
        store.manifests.mkdir(exist_ok=True)
        folders = {above for path in named.intersection(self._written) for above in path.parents}
        for folder in folders - set(store.folder.parents) | {store.folder}:
            sync(folder)
        with replacing(store.manifest_path(self.id), self.scratch) as path:
            path.write_bytes(encode(manifest))
        record_written(store.folder, named.intersection(self._written))
        views = ViewFile(store)
        with views.locked():
            try:
                views.retire()
                # The time tells this pointer from that of another store that reached this number.
                with replacing(store.pointer, self.scratch) as path:
                    path.write_text(f"{self.id} {manifest.created_at}")
            finally:
                if problem := views.refresh(cursor(self.connection)):
                    self.notes.append(problem)
        try:
            clear_expired(store, manifest)
        except (OSError, StoreError) as error:
            self.notes.append(f"Old snapshots could not be cleared: {error}")
        return Snapshot(store.folder, manifest)

    def close(self) -> None:
        if connection := vars(self).pop("connection", None):
            connection.close()


@contextmanager
def begin(store: Store, wait: float, repairing: bool) -> Iterator[Draft]:
    """See `Store.begin`."""
    try:
        with interruptible(), locked(store.folder / ".lock", wait):
            parent = _parent(store, repairing)
            clear_uncommitted(store)
            store.scratch.mkdir()
            if not store.pointer.exists():
                _create(store)
            if parent:
                ViewFile(store).repair(parent)
            draft = Draft(store, parent)
            try:
                yield draft
            finally:
                draft.close()
                clear_uncommitted(store)
    except (OSError, MemoryError, duckdb.Error) as error:
        if failure := _lack_of_room(error):
            raise failure from None
        if isinstance(error, OSError) and str(error.filename).startswith(str(store.folder)):
            raise StoreError(f"Cannot write {error.filename}: {error.strerror}.") from None
        raise


def _parent(store: Store, repairing: bool) -> Snapshot | None:
    parent = None
    try:
        if parent := store.current():
            parent.verify(trust_seconds=_TRUST_SECONDS)
    except DamageError:
        if not repairing:
            raise
    return parent


def _create(store: Store) -> None:
    if all(path.name.startswith(".") for path in store.folder.iterdir()):  # else the folder is a user's too
        (store.folder / ".gitignore").write_text("*\n")
    with replacing(store.pointer, store.scratch) as path:
        path.write_text("0")
    sync(store.project)


def _lack_of_room(error: Exception) -> StoreError | None:
    """The error for the user, if `error` says that the disk or the memory ran out."""
    if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
        return out_of_memory(error)
    for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        if isinstance(error, OSError | duckdb.IOException) and cause in str(error):
            return StoreError(
                f"Cannot write to the store: {cause}.",
                hint="The warehouse is as it was. Make room and try again.",
            )
    return None


def _columns(connection: Connection, select: str) -> dict[str, str]:
    relation = connection.sql(select)
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def _ranges(fetch: Callable[[str], list[Any]], paths: Sequence[Path], date_keys: Sequence[str]) -> _Ranges:
    if not date_keys or not paths:
        return {}
    known = [f"nullif({identifier(key)}, {UNKNOWN_KEY})" for key in date_keys]
    bounds = ", ".join(f"min({key}), max({key})" for key in known)
    patterns = literal([file_pattern(path) for path in paths])
    files = f"read_parquet({patterns}, hive_partitioning = false, filename = '_path')"
    return {
        Path(path).name: {
            key: (low, high)
            for key, low, high in zip(date_keys, ends[::2], ends[1::2], strict=True)
            if low is not None
        }
        for path, *ends in fetch(f"SELECT _path, {bounds} FROM {files} GROUP BY _path")
    }


def _now() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="microseconds")
