"""Reading one source."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import duckdb

from starlode.etl.engine import Engine
from starlode.etl.reading.assemble import Request, assemble
from starlode.etl.reading.batch import FILE, ROW, Batch
from starlode.etl.reading.computed import computed_columns
from starlode.etl.reading.formats import prepare
from starlode.etl.reading.locate import find_files, no_files
from starlode.etl.reading.pinned import Pinned
from starlode.etl.reading.stacks import read_stacked
from starlode.etl.reading.stage import IrregularRow
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.connection import Connection, reason
from starlode.warehouse.errors import DataError, StarlodeError
from starlode.warehouse.model.model import ModelFile
from starlode.warehouse.model.sources import Source
from starlode.warehouse.text import counted

_GLANCE_ROWS = 2_000


@dataclass(frozen=True)
class Reader:
    """Reads a source's rows into temporary objects of `connection`, which must not be in a transaction."""

    connection: Connection
    source: Source
    folder: Path = Path()  # where relative paths start
    name: str = "the source"
    model_file: ModelFile | None = None
    engine: Engine | None = None  # one with a cluster, for Parquet files whose rows are to stay there

    @classmethod
    def of(
        cls, connection: Connection, model_file: ModelFile, name: str, engine: Engine | None = None
    ) -> Self:
        return cls(connection, model_file.model.sources[name], model_file.folder, name, model_file, engine)

    def files(self, *, missing_ok: bool = False) -> list[Path]:
        """The source's files, as absolute paths in order of their names."""
        pattern = self.source.path or ""
        with self._located("path"):
            found = find_files(pattern, self.folder)
            if not (found or missing_ok):
                raise no_files(pattern, self.folder)
        return found

    def read_files(self, paths: Sequence[Path], pinned: Pinned | None = None) -> Batch:
        return self._read_files(paths, self._request(pinned))

    def read_database(self, pinned: Pinned | None = None) -> Batch:
        """The table's rows or, with a `cursor`, those from shortly before the last that was read."""
        return self._read_database(self._request(pinned))

    def read_frame(self, table: Any, pinned: Pinned | None = None) -> Batch:
        """The rows of a pandas DataFrame or of anything that offers an Arrow stream."""
        from starlode.etl.reading.frames import frame_part

        with self._workspace() as workspace:
            return assemble(workspace, self._request(pinned), [frame_part(workspace, table)], [self.name])

    def columns(self, pinned: Pinned | None = None) -> dict[str, str]:
        """The columns, with the types that the first rows of the last file or of the table suggest."""
        request = replace(self._request(pinned), limit=_GLANCE_ROWS)
        known = {column.name: column.type for column in request.pinned.columns}
        if self.source.kind == "database":
            with self._read_database(replace(request, pinned=Pinned(request.pinned.columns))) as batch:
                return batch.columns
        paths = self.files(missing_ok=bool(known)) if self.source.kind == "file" else []
        if not paths:
            return known
        # The last file has any new columns, unless it is an empty export.
        last = next((path for path in reversed(paths) if path.stat().st_size), paths[0])
        with self._read_files([last], request) as batch:
            return batch.columns

    def label(self, path: Path) -> str:
        """How messages name a file."""
        return str(path).removeprefix(os.path.join(self.folder.absolute(), ""))  # noqa: PTH118

    def _request(self, pinned: Pinned | None) -> Request:
        if self.model_file is None:
            return Request(self.source, pinned or Pinned(), frozenset(), "UTC")
        model = self.model_file.model
        computed = computed_columns(self.connection, model, self.name)
        return Request(self.source, pinned or Pinned(), computed, model.time_zone)

    def _read_files(self, paths: Sequence[Path], request: Request) -> Batch:
        labels = [self.label(path) for path in paths]
        paths = [path.absolute() for path in paths]
        if self.source.has_sheet_pattern:
            with self._workspace() as workspace:
                return read_stacked(workspace, request, paths, labels)

        def read(*, wary: bool) -> Batch:
            with self._workspace() as workspace:
                parts = prepare(workspace, self.source, paths, labels, wary=wary)
                return assemble(workspace, request, parts, labels)

        with suppress(IrregularRow):
            return read(wary=False)
        try:
            return read(wary=True)
        except IrregularRow as error:
            raise DataError(f"Cannot read the rows: {error}", location=self.name) from None

    def _read_database(self, request: Request) -> Batch:
        from starlode.etl.reading.database import read_database

        with self._workspace() as workspace:
            return read_database(workspace, request, self.folder, self.name)

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        """A workspace that outlives the block only if the block succeeds."""
        workspace = Workspace(self.connection, self.engine)
        try:
            with self._located():
                try:
                    yield workspace
                except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
                    raise DataError(f"Cannot read the rows of {self.name}: {reason(error)}") from None
        except BaseException:
            workspace.close()
            raise

    @contextmanager
    def _located(self, *keys: str) -> Iterator[None]:
        """Point an error that names no file at the source's line in the model."""
        try:
            yield
        except StarlodeError as error:
            if error.location is None and self.model_file:
                error.location = self.model_file.location(("sources", self.name, *keys))
            raise


def read_table(connection: Connection, path: Path | str, **settings: Any) -> Batch:
    """One file or glob, without a model. `settings` are a source's keys. Any unreadable row is an error."""
    reader = Reader(connection, Source(path=str(path), **settings), name=str(path))
    paths = reader.files()
    batch = reader.read_files(paths)
    if not batch.rejected:
        return batch
    with batch:
        file, row, column, value, why = batch.workspace.row(
            f"FROM {batch.rejects} ORDER BY {FILE}, {ROW} LIMIT 1"
        )
    what = f"{value[:60]!r} in {column!r}" if column else "the row"
    hint = (
        "Correct it." if batch.rejected == 1 else f"In all, {counted(batch.rejected, 'row')} cannot be read."
    )
    raise DataError(
        f"Cannot read {what}: {why}.", hint=hint, location=f"{reader.label(paths[file])}, row {row}"
    )
